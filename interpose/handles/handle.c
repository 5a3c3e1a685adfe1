#include "handles/handle.h"

#include "base/settings.h"
#include "handles/amounts/gauge.h"
#include "handles/family.h"
#include "handles/followed.h"
#include "handles/history.h"
#include "handles/misuse.h"
#include "handles/trace.h"
#include "ledger/names.h"

static PER_PROCESS uint32_t early_callbacks[TYPE_COUNT];

static PER_PROCESS uint32_t bulk_ended_before[API_COUNT];

/* For each type whose handles a higher layer has handed out as its own: the higher type, plus 1. */
static uint8_t wrapped_as[TYPE_COUNT];

void handle_note_bulk_ending(unsigned api)
{
    STORE(bulk_ended_before[api], ADD(handle_era, 1));
}

bool handle_type_is_wrapped(unsigned type)
{
    return LOAD(wrapped_as[type]);
}

void handle_expect_early_callback(unsigned type, bool expected)
{
    ADD(early_callbacks[type], expected ? 1U : UINT32_MAX);
}

static NOINLINE void log_operation(const struct operation *operation,
                                   const struct ledger_handle *handle, enum ledger_role role)
{
    if (settings.trace)
        trace_add(operation, handle, role);
    if (settings.follow)
        followed_add_operation(operation, handle, role);
}

static void trace(const struct operation *operation, const struct ledger_handle *handle,
                  enum ledger_role role)
{
    if (UNLIKELY(settings.logs_operations))
        log_operation(operation, handle, role);
}

static COLD void suspect_stale(struct operation *operation, enum ledger_misuse_kind what,
                               unsigned type, uintptr_t address)
{
    if (!LOAD(early_callbacks[type]))
        misuse_stale(operation, what, type, address, false);
}

static inline struct found_handle use(struct operation *operation, const struct effect *effect,
                                      uintptr_t address)
{
    struct found_handle found = index_peek(operation->cache, effect->type, address);
    if (found.record && UNLIKELY(!LOAD(found.record->count)) && !(effect->flags & EFFECT_LENIENT))
        suspect_stale(operation, MISUSE_USE_AFTER_RELEASE, effect->type, address);
    return found;
}

void handle_use(struct operation *operation, const struct effect *effect, uintptr_t address)
{
    struct found_handle found = use(operation, effect, address);
    if (!found.record)
        return;
    if ((effect->flags & EFFECT_PARENT) && !operation->parent)
        operation->parent = found.ref;
    if (effect->flags & EFFECT_SIBLING)
        operation->parent = LOAD(found.record->parent);
    if ((effect->flags & EFFECT_SHOWN) && operation->has_callback) {
        record_lock(&found.record->lock);
        state_apply(found.record, HANDLE_IS_SHOWN);
        record_unlock(&found.record->lock);
    }
}

void handle_begin_finish(struct operation *operation, const struct effect *effect,
                         uintptr_t address)
{
    struct found_handle queue = use(operation, effect, address);
    if (queue.record)
        operation->finish = ADD(queue.record->extent.finishes.begun, 1);
}

NOINLINE void handle_note_progress(struct operation *operation, const struct effect *effect,
                                   uintptr_t address)
{
    struct ledger_handle *handle = index_lock(operation->cache, effect->type, address).record;
    if (!handle)
        return;
    if (effect->kind == EFFECT_AWAIT)
        state_apply(handle, HANDLE_IS_AWAITED);
    else if (effect->kind == EFFECT_RESET)
        state_apply(handle, HANDLE_IS_RESET);
    else if (operation->finish > handle->extent.finishes.done)
        STORE(handle->extent.finishes.done, operation->finish);
    record_unlock(&handle->lock);
}

enum direction {
    UNDO = -1,
    DO = 1,
};

/* Counts a retain, or a release that is not the last. With UNDO, takes one back. */
static inline bool count_step(struct operation *operation, struct ledger_handle *handle,
                              struct ledger_cell *total, enum ledger_role role,
                              enum direction direction)
{
    bool is_retain = role == ROLE_RETAIN;
    if (direction == UNDO)
        history_take_back(operation->cache, handle, role, operation->stack->self);
    else if (!history_add(operation->cache, handle, role, operation->stack->self,
                          handle->count + is_retain))
        return false;
    *(is_retain ? &total->type.retained : &total->type.released) += (uint64_t)direction;
    if (is_retain == (direction == DO))
        state_apply(handle, HANDLE_GAINS_REFERENCE);
    else
        state_apply(handle, HANDLE_LOSES_REFERENCE);
    trace(operation, handle, direction == DO ? role : ROLE_REFUSED);
    return true;
}

static bool add_reference(struct operation *operation, struct ledger_handle *handle,
                          struct ledger_cell *total)
{
    return count_step(operation, handle, total, ROLE_RETAIN, DO);
}

/* Counts the release of the last reference. With UNDO, takes it back. */
static inline void count_ending(struct operation *operation, struct ledger_handle *handle,
                                struct ledger_cell *site, enum direction direction)
{
    uint64_t amount = (uint64_t)direction;
    uint16_t type_flags = api_types[handle->head.tag].flags;
    gauge_total(operation->cache, site)->type.released += amount;
    if (type_flags & TYPE_IS_COMPLETES)
        site->site.ended_complete += amount * operation->ends_complete_event;
    if (UNLIKELY(operation->stack->flags & STACK_AT_EXIT)) {
        site->site.ended_at_exit += amount;
        STORE(((struct ledger_gauge *)ledger_at(site->gauge))->exit_release,
              operation->stack->self);
        site->site.bytes_at_exit += type_flags & TYPE_IS_SIZED ? amount * handle->extent.bytes : 0;
    }
    if (direction == DO) {
        lifetime_end(operation->cache, handle, site);
    } else {
        site->ended--;
        lifetime_count_in(operation->cache, handle, site);
    }
    trace(operation, handle, direction == DO ? ROLE_RELEASE : ROLE_REFUSED);
}

/*
 * Retires and unlocks the old record at a new handle's address. Returns whether the caller may try
 * again to claim that address.
 */
static COLD bool retire_old_record(struct operation *operation, struct ledger_handle *handle)
{
    /* The driver freed the old handle in bulk, but the program never released it. */
    if (handle->count && handle->era < LOAD(bulk_ended_before[api_types[handle->head.tag].api])) {
        state_apply(handle, HANDLE_ENDS_WITH_PARENT);
        record_unlock(&handle->lock);
        return true;
    }
    /* If the old handle is still owned, something that the recorder does not see has ended it. */
    struct ledger_cell *site =
        handle->count ? gauge_cell_of(operation->cache, handle->gauge) : NULL;
    if (site)
        lifetime_end(operation->cache, handle, site);
    state_apply(handle, HANDLE_LOSES_ADDRESS);
    family_unlock(operation->cache, handle);
    return site || !handle->count;
}

/* Returns whether the create concerns a handle that is recorded already, and makes no new one. */
static NOINLINE bool joins_existing(struct operation *operation, const struct effect *effect,
                                    struct ledger_handle *handle, struct ledger_cell *total)
{
    if (effect->flags & EFFECT_SHOWN) {
        if (handle->flags & HANDLE_RELEASED_IN_ADVANCE) {
            state_apply(handle, HANDLE_USES_ADVANCE_RELEASE);
            return true;
        }
        return handle->count && (handle->flags & HANDLE_ADOPTED) &&
               add_reference(operation, handle, total);
    }
    if (!handle->count || ((effect->flags & EFFECT_SHARED) && family_has_ended_ancestor(handle)))
        return false;
    return (effect->flags & EFFECT_UNLESS_OWNED) ||
           ((effect->flags & EFFECT_SHARED) && add_reference(operation, handle, total));
}

static NOINLINE void note_wrapping(struct operation *operation, unsigned type, uintptr_t address)
{
    uint8_t lower = api_types[type].wraps;
    if (!LOAD(wrapped_as[lower]) && index_peek(operation->cache, lower, address).record)
        STORE(wrapped_as[lower], (uint8_t)(type + 1));
}

void handle_create(struct operation *operation, const struct effect *effect, uintptr_t address)
{
    struct ledger_cell *site =
        stack_of(operation) ? gauge_site_cell(operation->cache, operation->stack, effect->type)
                            : NULL;
    struct ledger_handle *handle;
    if (UNLIKELY(api_types[effect->type].wraps != TYPE_COUNT))
        note_wrapping(operation, effect->type, address);
    for (;;) {
        if (!site || !(handle = index_claim(operation->cache, effect->type, address).record))
            return;
        if (UNLIKELY(effect->flags & (EFFECT_SHARED | EFFECT_UNLESS_OWNED | EFFECT_SHOWN)) &&
            joins_existing(operation, effect, handle, gauge_total(operation->cache, site))) {
            record_unlock(&handle->lock);
            return;
        }
        if (LIKELY(lifetime_is_over(handle)))
            break;
        if (!retire_old_record(operation, handle))
            return;
    }
    lifetime_create(operation->cache, handle, site,
                    effect->flags & EFFECT_ORPHAN ? 0 : operation->parent, operation->bytes);
    if ((effect->flags & EFFECT_SHOWN) && operation->has_callback)
        state_apply(handle, HANDLE_IS_SHOWN);
    trace(operation, handle, ROLE_CREATE);
    record_unlock(&handle->lock);
}

bool handle_retain(struct operation *operation, unsigned type, uintptr_t address)
{
    struct ledger_cell *total = gauge_type_cell(operation->cache, type);
    struct ledger_handle *handle =
        total && stack_of(operation) ? index_lock(operation->cache, type, address).record : NULL;
    if (!handle)
        return false;
    bool is_owned = handle->count, counted = is_owned && add_reference(operation, handle, total);
    record_unlock(&handle->lock);
    if (UNLIKELY(!is_owned))
        suspect_stale(operation, MISUSE_USE_AFTER_RELEASE, type, address);
    return counted;
}

void handle_adopt(struct operation *operation, unsigned type, uintptr_t address)
{
    if ((api_types[type].flags & TYPE_IS_ONLY_WHEN_CREATED) &&
        !index_peek(operation->cache, type, address).record)
        return;
    struct ledger_cell *site =
        stack_of(operation) ? gauge_site_cell(operation->cache, operation->stack, type) : NULL;
    struct ledger_handle *handle =
        site ? index_claim(operation->cache, type, address).record : NULL;
    if (!handle)
        return;
    if (handle->count) {
        add_reference(operation, handle, gauge_total(operation->cache, site));
    } else {
        /* Nothing is known to have kept the old handle alive, so this may well be another. */
        if (!LOAD(handle->children) && !(handle->flags & HANDLE_QUARANTINED)) {
            state_apply(handle, HANDLE_IS_ADOPTED);
            STORE(handle->extent.bytes, 0);
        }
        gauge_total(operation->cache, site)->type.retained++;
        uint32_t checkpoint = handle->checkpoint;
        lifetime_begin(operation->cache, handle, site);
        /* Taking a reference to a borrowed handle does not make it a new one. */
        if (!(handle->flags & HANDLE_ADOPTED))
            handle->checkpoint = checkpoint;
        trace(operation, handle, ROLE_RETAIN);
    }
    record_unlock(&handle->lock);
}

static NOINLINE void offer_to_quarantine(struct operation *operation, struct ledger_handle *handle)
{
    if (!operation->origin.function->deferrable || operation->late || operation->withheld ||
        (handle->flags & (HANDLE_ADOPTED | HANDLE_QUARANTINED)))
        return;
    state_apply(handle, HANDLE_ENTERS_QUARANTINE);
    operation->withheld = handle;
}

void handle_leave_quarantine(struct ledger_handle *handle)
{
    record_lock(&handle->lock);
    state_apply(handle, HANDLE_LEAVES_QUARANTINE);
    record_unlock(&handle->lock);
}

static bool release_last(struct operation *operation, struct ledger_handle *handle)
{
    struct ledger_cell *site = gauge_cell_of(operation->cache, handle->gauge);
    if (!site) {
        record_unlock(&handle->lock);
        return false;
    }
    uint16_t type_flags = api_types[handle->head.tag].flags;
    handle->last_release = operation->stack->self;
    operation->ends_handle = true;
    operation->ends_complete_event = (type_flags & TYPE_IS_COMPLETES) && family_is_complete(handle);
    count_ending(operation, handle, site, DO);
    lifetime_keep_pattern(handle, site);
    if (UNLIKELY(type_flags & TYPE_IS_CHILDREN_FIRST) && LOAD(handle->children) && !operation->late)
        misuse_early_release(operation, handle);
    if (UNLIKELY(settings.quarantine))
        offer_to_quarantine(operation, handle);
    family_unlock(operation->cache, handle);
    return true;
}

static COLD void release_unowned(struct operation *operation, unsigned type, uintptr_t address)
{
    if (!LOAD(early_callbacks[type])) {
        misuse_stale(operation, MISUSE_OVER_RELEASE, type, address, false);
        return;
    }
    struct ledger_handle *handle = index_claim(operation->cache, type, address).record;
    if (handle) {
        state_apply(handle, HANDLE_IS_RELEASED_IN_ADVANCE);
        record_unlock(&handle->lock);
    }
}

static bool release(struct operation *operation, unsigned type, uintptr_t address)
{
    if (!stack_of(operation))
        return false;
    if (UNLIKELY(operation->late))
        misuse_late_release(operation, type, address);
    struct ledger_handle *handle = index_lock(operation->cache, type, address).record;
    if (UNLIKELY(!handle || !handle->count)) {
        if (handle)
            record_unlock(&handle->lock);
        release_unowned(operation, type, address);
        return false;
    }
    if (handle->count == 1)
        return release_last(operation, handle);

    struct ledger_cell *total = gauge_type_cell(operation->cache, type);
    bool counted = total && count_step(operation, handle, total, ROLE_RELEASE, DO);
    record_unlock(&handle->lock);
    return counted;
}

/*
 * After a release in the lower API, releases the higher layer's handle too if it would otherwise
 * have more references than the object itself has.
 */
static NOINLINE void release_wrapper(struct operation *operation, unsigned type, uintptr_t address)
{
    unsigned upper_type = LOAD(wrapped_as[type]) - 1U;
    const struct ledger_handle *lower = index_peek(operation->cache, type, address).record;
    const struct ledger_handle *upper = index_peek(operation->cache, upper_type, address).record;
    if (lower && upper && !(handle_flags(lower) & HANDLE_ADOPTED) &&
        LOAD(upper->count) > LOAD(lower->count))
        release(operation, upper_type, address);
}

bool handle_release(struct operation *operation, unsigned type, uintptr_t address)
{
    bool counted = release(operation, type, address);
    if (UNLIKELY(LOAD(wrapped_as[type])) && counted && !operation->origin.within)
        release_wrapper(operation, type, address);
    return counted;
}

void handle_undo(struct operation *operation, enum ledger_role role, unsigned type,
                 uintptr_t address)
{
    struct ledger_handle *handle =
        stack_of(operation) ? index_lock(operation->cache, type, address).record : NULL;
    if (!handle)
        return;
    struct ledger_cell *site =
        handle->gauge ? gauge_cell_of(operation->cache, handle->gauge) : NULL;
    if (site && role == ROLE_RELEASE && !handle->count) {
        if ((api_types[type].flags & TYPE_IS_CHILDREN_FIRST) && LOAD(handle->children))
            state_apply(handle, HANDLE_STAYS_FOR_CHILDREN);
        count_ending(operation, handle, site, UNDO);
        family_rejoin(handle);
    } else if (site && handle->count) {
        count_step(operation, handle, gauge_total(operation->cache, site), role, UNDO);
        /* The retain was refused, and another thread has released the only other reference. */
        if (!handle->count)
            lifetime_end(operation->cache, handle, site);
    }
    family_unlock(operation->cache, handle);
}

NOINLINE void handle_lend(struct operation *operation, unsigned type, uintptr_t address)
{
    if (!index_peek(operation->cache, type, address).record || !stack_of(operation))
        return;
    struct ledger_handle *handle = index_lock(operation->cache, type, address).record;
    if (!handle)
        return;
    /*
     * If a query returns a dead handle, either something in the driver keeps it alive, or it is
     * another handle at the same address.
     */
    if (!handle->count && !LOAD(handle->children))
        state_apply(handle, HANDLE_IS_LENT_WHILE_DEAD);
    else
        state_apply(handle, HANDLE_IS_LENT);
    history_add(operation->cache, handle, ROLE_LEND, operation->stack->self, handle->count);
    record_unlock(&handle->lock);
}

NOINLINE void handle_forget_if_dead(struct operation *operation, unsigned type, uintptr_t address)
{
    struct ledger_handle *handle = index_lock(operation->cache, type, address).record;
    if (!handle)
        return;
    if (!handle->count)
        state_apply(handle, HANDLE_LOSES_ADDRESS);
    record_unlock(&handle->lock);
}

COLD bool handle_stop_judging(struct handle_cache *cache, unsigned type, uintptr_t address)
{
    struct ledger_handle *handle = index_lock(cache, type, address).record;
    if (!handle)
        return false;
    bool is_owned = handle->count;
    if (is_owned) {
        state_apply(handle, HANDLE_MEETS_UNKNOWN_FUNCTION);
        misuse_expect_unseen_endings(api_types[type].api);
    }
    record_unlock(&handle->lock);
    return is_owned;
}

NOINLINE void handle_set_name(struct handle_cache *cache, unsigned type, uintptr_t address,
                              const char *name)
{
    struct ledger_handle *handle = index_lock(cache, type, address).record;
    if (!handle)
        return;
    struct ledger_entry *entry = handle->count ? history_entry(cache, handle, ROLE_NAME, 0) : NULL;
    if (entry)
        names_drop(__atomic_exchange_n(&entry->first, names_add(name), __ATOMIC_SEQ_CST));
    record_unlock(&handle->lock);
}
