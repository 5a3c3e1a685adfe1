#include "handle.h"

#include "family.h"
#include "gauge.h"
#include "history.h"
#include "misuse.h"
#include "quarantine.h"
#include "settings.h"
#include "stack.h"
#include "trace.h"

uint32_t handle_checkpoint;
THREAD_LOCAL uint32_t handle_ignore_depth;
static PER_PROCESS uint32_t early_callbacks[TYPE_COUNT];

static PER_PROCESS uint32_t bulk_ended_before_ms[API_COUNT];

/* For a type whose handles a higher layer has handed out as its own: one more than that layer's. */
static uint8_t wrapped_as[TYPE_COUNT];

void handle_note_bulk_ending(unsigned api)
{
    STORE(bulk_ended_before_ms[api], ledger_now_ms() + 1);
}

void handle_expect_early_callback(unsigned type, bool expected)
{
    ADD(early_callbacks[type], expected ? 1U : UINT32_MAX);
}

static void trace(const struct call *call, const struct ledger_handle *handle,
                  enum ledger_role role)
{
    if (UNLIKELY(settings.trace))
        trace_add(call, handle, role);
}

static COLD void suspect_stale(struct call *call, enum ledger_misuse_kind what, unsigned type,
                               uintptr_t address)
{
    if (!LOAD(early_callbacks[type]))
        misuse_stale(call, what, type, address, false);
}

static inline struct found_handle use(struct call *call, const struct effect *effect,
                                      uintptr_t address)
{
    struct found_handle found = index_peek(call->thread, effect->type, address);
    if (found.record && UNLIKELY(!LOAD(found.record->count)) && !(effect->flags & EFFECT_LENIENT))
        suspect_stale(call, MISUSE_USE_AFTER_RELEASE, effect->type, address);
    return found;
}

void handle_use(struct call *call, const struct effect *effect, uintptr_t address)
{
    struct found_handle found = use(call, effect, address);
    if (!found.record)
        return;
    if ((effect->flags & EFFECT_PARENT) && !call->parent)
        call->parent = found.ref;
    if (effect->flags & EFFECT_SIBLING)
        call->parent = LOAD(found.record->parent);
    if ((effect->flags & EFFECT_SHOWN) && call_word(call, call->function->callback_word)) {
        lock_take(&found.record->lock);
        handle_set(found.record, HANDLE_SHOWN);
        lock_drop(&found.record->lock);
    }
}

void handle_begin_finish(struct call *call, const struct effect *effect, uintptr_t address)
{
    struct found_handle queue = use(call, effect, address);
    if (queue.record)
        call->finish = ADD(queue.record->extent.finishes.begun, 1);
}

SELDOM void handle_note_progress(struct call *call, const struct effect *effect, uintptr_t address)
{
    struct ledger_handle *handle = index_lock(call->thread, effect->type, address).record;
    if (!handle)
        return;
    if (effect->kind == EFFECT_AWAIT)
        handle_set(handle, HANDLE_COMPLETE);
    else if (effect->kind == EFFECT_RESET)
        handle_clear(handle, HANDLE_COMPLETE);
    else if (call->finish > handle->extent.finishes.done)
        STORE(handle->extent.finishes.done, call->finish);
    lock_drop(&handle->lock);
}

/* Gives a dead handle its first reference. */
static inline void begin(struct call *call, struct ledger_handle *handle, struct ledger_cell *site)
{
    if (handle->history)
        history_clear(call->thread, handle);
    handle->gauge = site->gauge;
    handle->last_release = 0;
    handle->operations = 0;
    handle->thread = (uint8_t)call->thread->number;
    handle->born_ms = ledger_now_ms();
    handle->checkpoint = LOAD(handle_checkpoint);
    if (UNLIKELY(handle_ignore_depth))
        handle_set(handle, HANDLE_IGNORED);
    BUMP(site->created, 1);
    gauge_raise(call->thread, site);
    STORE(handle->count, 1);
}

static inline void end(struct call *call, struct ledger_handle *handle, struct ledger_cell *site)
{
    STORE(handle->count, 0);
    site->ended++;
    gauge_lower(call->thread, site);
}

static bool add_reference(struct call *call, struct ledger_handle *handle,
                          struct ledger_cell *total)
{
    if (!history_add(call->thread, handle, ROLE_RETAIN, call->stack->self, handle->count + 1))
        return false;
    BUMP(handle->count, 1);
    total->type.retained++;
    trace(call, handle, ROLE_RETAIN);
    return true;
}

/* Deals with what was known at a new handle's address. Returns whether the record can be reused. */
static COLD bool make_way(struct call *call, struct ledger_handle *handle)
{
    /* The driver freed it, but the program never did. */
    if (handle->count &&
        handle->born_ms < LOAD(bulk_ended_before_ms[api_types[handle->head.tag].api])) {
        handle_set(handle, HANDLE_SUPERSEDED | HANDLE_ORPHANED);
        lock_drop(&handle->lock);
        return true;
    }
    /* It was ended by something that we do not see. */
    struct ledger_cell *site = handle->count ? gauge_cell_of(call->thread, handle->gauge) : NULL;
    if (site)
        end(call, handle, site);
    handle_set(handle, HANDLE_SUPERSEDED);
    family_unlock(handle);
    return site || !handle->count;
}

/* Returns whether the create only adds to a handle that the program has already. */
static SELDOM bool joins_existing(struct call *call, const struct effect *effect,
                                  struct ledger_handle *handle, struct ledger_cell *total)
{
    if (effect->flags & EFFECT_SHOWN) {
        if (handle->flags & HANDLE_PREPAID) {
            handle_clear(handle, HANDLE_PREPAID);
            return true;
        }
        return handle->count && (handle->flags & HANDLE_ADOPTED) &&
               add_reference(call, handle, total);
    }
    if (!handle->count)
        return false;
    return (effect->flags & EFFECT_UNLESS_OWNED) ||
           ((effect->flags & EFFECT_SHARED) && add_reference(call, handle, total));
}

static SELDOM void note_wrapping(struct call *call, unsigned type, uintptr_t address)
{
    uint8_t lower = api_types[type].wraps;
    if (!LOAD(wrapped_as[lower]) && index_peek(call->thread, lower, address).record)
        STORE(wrapped_as[lower], (uint8_t)(type + 1));
}

void handle_create(struct call *call, const struct effect *effect, uintptr_t address)
{
    struct ledger_cell *site =
        stack_of(call) ? gauge_site_cell(call->thread, call->stack, effect->type) : NULL;
    struct ledger_handle *handle;
    if (UNLIKELY(api_types[effect->type].wraps != TYPE_COUNT))
        note_wrapping(call, effect->type, address);
    for (;;) {
        if (!site || !(handle = index_claim(call->thread, effect->type, address).record))
            return;
        if (UNLIKELY(effect->flags & (EFFECT_SHARED | EFFECT_UNLESS_OWNED | EFFECT_SHOWN)) &&
            joins_existing(call, effect, handle, gauge_total(call->thread, site))) {
            lock_drop(&handle->lock);
            return;
        }
        if (LIKELY(!handle->count && !LOAD(handle->children) &&
                   !(handle->flags & HANDLE_HOLDS_PARENT)))
            break;
        if (!make_way(call, handle))
            return;
    }
    bool is_shown =
        (effect->flags & EFFECT_SHOWN) && call_word(call, call->function->callback_word);
    STORE(handle->flags, (uint16_t)(is_shown ? HANDLE_SHOWN : 0));
    uint8_t type_flags = api_types[effect->type].flags;
    STORE(handle->extent.bytes, type_flags & TYPE_IS_SIZED ? call->bytes : 0);
    family_join(handle, effect->flags & EFFECT_ORPHAN ? 0 : call->parent,
                type_flags & TYPE_IS_COMPLETES);
    BUMP(gauge_total(call->thread, site)->created, 1);
    begin(call, handle, site);
    trace(call, handle, ROLE_CREATE);
    lock_drop(&handle->lock);
}

bool handle_retain(struct call *call, unsigned type, uintptr_t address)
{
    struct ledger_cell *total = gauge_type_cell(call->thread, type);
    struct ledger_handle *handle =
        total && stack_of(call) ? index_lock(call->thread, type, address).record : NULL;
    if (!handle)
        return false;
    bool is_owned = handle->count, counted = is_owned && add_reference(call, handle, total);
    lock_drop(&handle->lock);
    if (UNLIKELY(!is_owned))
        suspect_stale(call, MISUSE_USE_AFTER_RELEASE, type, address);
    return counted;
}

void handle_adopt(struct call *call, unsigned type, uintptr_t address)
{
    if ((api_types[type].flags & TYPE_IS_ONLY_WHEN_CREATED) &&
        !index_peek(call->thread, type, address).record)
        return;
    struct ledger_cell *site =
        stack_of(call) ? gauge_site_cell(call->thread, call->stack, type) : NULL;
    struct ledger_handle *handle = site ? index_claim(call->thread, type, address).record : NULL;
    if (!handle)
        return;
    if (handle->count) {
        add_reference(call, handle, gauge_total(call->thread, site));
    } else {
        /* With nothing known to keep the old handle alive, this may well be another. */
        if (!LOAD(handle->children) && !(handle->flags & HANDLE_QUARANTINED)) {
            handle_set(handle, HANDLE_ADOPTED);
            STORE(handle->extent.bytes, 0);
        }
        handle_clear(handle, HANDLE_AGED);
        gauge_total(call->thread, site)->type.retained++;
        uint32_t checkpoint = handle->checkpoint;
        begin(call, handle, site);
        /* Taking a reference to a borrowed handle does not make it a new one. */
        if (!(handle->flags & HANDLE_ADOPTED))
            handle->checkpoint = checkpoint;
        trace(call, handle, ROLE_RETAIN);
    }
    lock_drop(&handle->lock);
}

static bool release_last(struct call *call, struct ledger_handle *handle)
{
    struct ledger_cell *site = gauge_cell_of(call->thread, handle->gauge);
    if (!site) {
        lock_drop(&handle->lock);
        return false;
    }
    uint8_t type_flags = api_types[handle->head.tag].flags;
    handle->last_release = call->stack->self;
    gauge_total(call->thread, site)->type.released++;
    site->site.ended_at_exit += (call->stack->flags & STACK_AT_EXIT) != 0;
    if (type_flags & TYPE_IS_COMPLETES)
        site->site.ended_complete += family_is_complete(handle);
    else if (UNLIKELY(call->stack->flags & STACK_AT_EXIT) && (type_flags & TYPE_IS_SIZED))
        site->site.bytes_at_exit += handle->extent.bytes;
    end(call, handle, site);
    trace(call, handle, ROLE_RELEASE);
    bool is_usual = !handle->history && site->usual_release == handle->last_release;
    if (!is_usual && !(handle->flags & HANDLE_ADOPTED)) {
        history_keep_balanced(handle);
        site->usual_release = handle->history ? 0 : handle->last_release;
    }
    if (UNLIKELY(type_flags & TYPE_IS_CHILDREN_FIRST) && LOAD(handle->children) && !call->late)
        misuse_early_release(call, handle);
    if (UNLIKELY(settings.quarantine))
        quarantine_offer(call, handle);
    family_unlock(handle);
    return true;
}

static COLD void release_unowned(struct call *call, unsigned type, uintptr_t address)
{
    if (!LOAD(early_callbacks[type])) {
        misuse_stale(call, MISUSE_OVER_RELEASE, type, address, false);
        return;
    }
    struct ledger_handle *handle = index_claim(call->thread, type, address).record;
    if (handle) {
        handle_set(handle, HANDLE_PREPAID);
        lock_drop(&handle->lock);
    }
}

static bool release(struct call *call, unsigned type, uintptr_t address)
{
    if (!stack_of(call))
        return false;
    if (UNLIKELY(call->late))
        misuse_late_release(call, type, address);
    struct ledger_handle *handle = index_lock(call->thread, type, address).record;
    if (UNLIKELY(!handle || !handle->count)) {
        if (handle)
            lock_drop(&handle->lock);
        release_unowned(call, type, address);
        return false;
    }
    if (handle->count == 1)
        return release_last(call, handle);

    struct ledger_cell *total = gauge_type_cell(call->thread, type);
    bool counted =
        total && history_add(call->thread, handle, ROLE_RELEASE, call->stack->self, handle->count);
    if (counted) {
        STORE(handle->count, handle->count - 1);
        total->type.released++;
        trace(call, handle, ROLE_RELEASE);
    }
    lock_drop(&handle->lock);
    return counted;
}

/* The higher layer cannot own more references to an object than there are. */
static SELDOM void release_wrapper(struct call *call, unsigned type, uintptr_t address)
{
    unsigned upper_type = LOAD(wrapped_as[type]) - 1U;
    const struct ledger_handle *lower = index_peek(call->thread, type, address).record;
    const struct ledger_handle *upper = index_peek(call->thread, upper_type, address).record;
    if (lower && upper && !(handle_flags(lower) & HANDLE_ADOPTED) &&
        LOAD(upper->count) > LOAD(lower->count))
        release(call, upper_type, address);
}

bool handle_release(struct call *call, unsigned type, uintptr_t address)
{
    bool counted = release(call, type, address);
    if (UNLIKELY(LOAD(wrapped_as[type])) && counted && !call->outer)
        release_wrapper(call, type, address);
    return counted;
}

static void undo_last_release(struct call *call, struct ledger_handle *handle,
                              struct ledger_cell *site)
{
    site->ended--;
    site->site.ended_at_exit -= (call->stack->flags & STACK_AT_EXIT) != 0;
    gauge_raise(call->thread, site);
    if ((api_types[handle->head.tag].flags & TYPE_IS_CHILDREN_FIRST) && LOAD(handle->children))
        handle_set(handle, HANDLE_REFUSED);
    handle_clear(handle, HANDLE_AGED);
    STORE(handle->count, 1);
    family_rejoin(handle);
}

void handle_undo(struct call *call, const struct effect *effect, uintptr_t address)
{
    struct ledger_handle *handle = index_lock(call->thread, effect->type, address).record;
    if (!handle)
        return;
    bool was_retain = effect->kind == EFFECT_RETAIN;
    struct ledger_cell *site = handle->gauge ? gauge_cell_of(call->thread, handle->gauge) : NULL;
    if (site && !was_retain && !handle->count) {
        gauge_total(call->thread, site)->type.released--;
        undo_last_release(call, handle, site);
    } else if (site && handle->count) {
        struct ledger_entry *entry = history_entry(
            call->thread, handle, was_retain ? ROLE_RETAIN : ROLE_RELEASE, call->stack->self);
        if (entry && entry->count)
            entry->count--;
        --*(was_retain ? &gauge_total(call->thread, site)->type.retained
                       : &gauge_total(call->thread, site)->type.released);
        if (was_retain && handle->count == 1)
            end(call, handle, site);
        else
            STORE(handle->count, was_retain ? handle->count - 1 : handle->count + 1);
    }
    trace(call, handle, ROLE_REFUSED);
    family_unlock(handle);
}

SELDOM void handle_lend(struct call *call, unsigned type, uintptr_t address)
{
    if (!index_peek(call->thread, type, address).record || !stack_of(call))
        return;
    struct ledger_handle *handle = index_lock(call->thread, type, address).record;
    if (!handle)
        return;
    /* The driver knows of something that keeps it alive, or it is another at the same address. */
    if (!handle->count && !LOAD(handle->children))
        handle_set(handle, HANDLE_VOUCHED);
    handle_set(handle, HANDLE_LENT);
    history_add(call->thread, handle, ROLE_LEND, call->stack->self, handle->count);
    lock_drop(&handle->lock);
}

SELDOM void handle_forget_if_dead(struct call *call, unsigned type, uintptr_t address)
{
    struct ledger_handle *handle = index_lock(call->thread, type, address).record;
    if (!handle)
        return;
    if (!handle->count)
        handle_set(handle, HANDLE_SUPERSEDED);
    lock_drop(&handle->lock);
}
