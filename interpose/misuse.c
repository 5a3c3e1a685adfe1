#include "misuse.h"

#include "catalog.h"
#include "entry_points.h"
#include "family.h"
#include "history.h"
#include "settings.h"
#include "stack.h"
#include "trace.h"

enum {
    BUCKETS = 256
};

static PER_PROCESS struct {
    uint8_t lock;
    uint32_t count;
    ledger_ref buckets[BUCKETS];
} misuses;

static ledger_ref find(const ledger_ref *bucket, enum ledger_misuse_kind what, unsigned type,
                       ledger_ref stack)
{
    ledger_ref ref = LOAD(*bucket);
    while (ref) {
        const struct ledger_misuse *misuse = ledger_at(ref);
        if (misuse->stack == stack && misuse->what == what && misuse->head.tag == type)
            break;
        ref = misuse->next;
    }
    return ref;
}

static void describe(struct ledger_misuse *misuse, const struct ledger_handle *handle)
{
    if (handle->gauge)
        misuse->created = ((struct ledger_gauge *)ledger_at(handle->gauge))->stack;
    if (misuse->what == MISUSE_EARLY_RELEASE) {
        const struct ledger_handle *child = family_find_child(handle);
        misuse->child_gauge = child ? LOAD(child->gauge) : 0;
        misuse->children = LOAD(handle->children);
    } else if (misuse->what != MISUSE_LATE_RELEASE) {
        misuse->last_release = handle->last_release;
        misuse->life = history_keep_misused(handle);
    }
}

/* One record serves every such call from a stack, and describes the first handle. */
static ledger_ref record_for(const struct call *call, enum ledger_misuse_kind what, unsigned type,
                             const struct ledger_handle *handle)
{
    ledger_ref *bucket = &misuses.buckets[mix(call->stack->self) % BUCKETS];
    ledger_ref ref = find(bucket, what, type, call->stack->self);
    if (ref || !catalog_type(type))
        return ref;
    lock_take(&misuses.lock);
    ref = find(bucket, what, type, call->stack->self);
    if (!ref && (ref = ledger_allocate(NULL, sizeof(struct ledger_misuse)))) {
        struct ledger_misuse *misuse = ledger_at(ref);
        misuse->what = what;
        misuse->stack = call->stack->self;
        misuse->order = ++misuses.count;
        misuse->next = *bucket;
        if (handle)
            describe(misuse, handle);
        ledger_publish(&misuse->head, LEDGER_MISUSE, type);
        STORE(*bucket, ref);
    }
    lock_drop(&misuses.lock);
    return ref;
}

static void accuse(struct call *call, ledger_ref ref, bool is_doubtful)
{
    struct ledger_misuse *misuse = ref ? ledger_at(ref) : NULL;
    /* Findings count calls, however many stale handles one wait list holds. */
    if (!misuse || call->accused == ref)
        return;
    call->accused = ref;
    if (!is_doubtful) {
        ADD(misuse->count, 1);
    } else if (call->doubt_count < MAX_DOUBTS) {
        ADD(misuse->doubts_in_flight, 1);
        call->doubts[call->doubt_count++] = ref;
    }
}

enum judgement {
    INNOCENT,
    DOUBTFUL,
    GUILTY
};

static enum judgement judge(const struct ledger_handle *handle, enum ledger_misuse_kind what)
{
    bool has_children = LOAD(handle->children);
    bool is_kept = has_children && !(api_types[handle->head.tag].flags & TYPE_IS_CHILDREN_FIRST);
    if (handle->count || (handle->flags & HANDLE_ADOPTED))
        return INNOCENT;
    if (apis[api_types[handle->head.tag].api].doubts_misuse &&
        !(handle->flags & HANDLE_QUARANTINED))
        return DOUBTFUL;
    if (what == MISUSE_USE_AFTER_RELEASE) {
        if ((handle->flags & HANDLE_VOUCHED) || ((handle->flags & HANDLE_LENT) && is_kept))
            return INNOCENT;
        /* The driver keeps it alive until its callback has run, and we do not see that. */
        if (handle->flags & HANDLE_SHOWN)
            return DOUBTFUL;
        /* A command in flight keeps its queue and buffers alive, and we do not see it end. */
        if ((handle->flags & HANDLE_LENT) && !(handle->flags & HANDLE_QUARANTINED))
            return DOUBTFUL;
    }
    /* Only while the driver keeps the old handle can no unseen create have taken its address. */
    bool may_be_another = !is_kept && !(handle->flags & HANDLE_QUARANTINED);
    bool has_unseen_creates = (handle->flags & HANDLE_VOUCHED) ||
                              entry_points_unmodelled(api_types[handle->head.tag].api);
    return may_be_another && has_unseen_creates ? DOUBTFUL : GUILTY;
}

SELDOM void misuse_stale(struct call *call, enum ledger_misuse_kind what, unsigned type,
                         uintptr_t address, bool is_doubtful)
{
    const struct ledger_handle *seen = index_peek(call->thread, type, address).record;
    if (!seen || (handle_flags(seen) & HANDLE_ADOPTED))
        return;
    struct ledger_handle *handle =
        stack_of(call) ? index_lock(call->thread, type, address).record : NULL;
    if (!handle)
        return;
    enum judgement judgement = judge(handle, what);
    if (judgement != INNOCENT)
        accuse(call, record_for(call, what, type, handle), is_doubtful || judgement == DOUBTFUL);
    if (what == MISUSE_OVER_RELEASE && judgement == GUILTY && settings.trace)
        trace_add(call, handle, ROLE_RELEASE);
    /* The driver is still owed one release of this handle, and must not get two. */
    if (what == MISUSE_OVER_RELEASE && (handle->flags & HANDLE_QUARANTINED))
        call->withheld = call->function->deferrable;
    lock_drop(&handle->lock);
}

SELDOM void misuse_late_release(struct call *call, unsigned type, uintptr_t address)
{
    struct ledger_handle *handle = index_lock(call->thread, type, address).record;
    accuse(call, record_for(call, MISUSE_LATE_RELEASE, type, handle), false);
    if (handle)
        lock_drop(&handle->lock);
}

SELDOM void misuse_early_release(struct call *call, struct ledger_handle *parent)
{
    accuse(call, record_for(call, MISUSE_EARLY_RELEASE, parent->head.tag, parent), false);
}

SELDOM void misuse_settle_doubts(struct call *call)
{
    const struct api_function *function = call->function;
    const int32_t *status_output = (const int32_t *)call_word(call, function->status_word);
    int32_t status = function->result == RESULT_STATUS ? (int32_t)call->result
                     : status_output                   ? *status_output
                                                       : 0;
    for (unsigned i = 0; i < call->doubt_count; i++) {
        struct ledger_misuse *misuse = ledger_at(call->doubts[i]);
        if (api_status_among(apis[function->api].bad_handle, status))
            ADD(misuse->count, 1);
        SUBTRACT(misuse->doubts_in_flight, 1);
    }
}
