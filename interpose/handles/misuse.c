#include "handles/misuse.h"

#include "base/settings.h"
#include "handles/family.h"
#include "handles/history.h"
#include "handles/trace.h"
#include "ledger/catalog.h"

enum {
    BUCKETS = 256
};

static PER_PROCESS struct {
    uint8_t lock;
    uint32_t count;
    ledger_ref buckets[BUCKETS];
} misuses;

static bool may_create_unseen[API_COUNT];
static bool may_end_unseen[API_COUNT];

void misuse_expect_unseen_creates(unsigned api)
{
    STORE(may_create_unseen[api], true);
}

void misuse_expect_unseen_endings(unsigned api)
{
    STORE(may_end_unseen[api], true);
}

static ledger_ref find(const ledger_ref *bucket, enum ledger_misuse_kind what, unsigned type,
                       ledger_ref stack, ledger_ref created)
{
    /* The reporter judges these two kinds by whose code made the handle. */
    bool is_by_creator = what == MISUSE_ABANDONED || what == MISUSE_LATE_RELEASE;
    ledger_ref ref = LOAD(*bucket);
    while (ref) {
        const struct ledger_misuse *misuse = ledger_at(ref);
        if (misuse->stack == stack && misuse->what == what && misuse->head.tag == type &&
            (!is_by_creator || misuse->created == created))
            break;
        ref = misuse->next;
    }
    return ref;
}

static ledger_ref creator_of(const struct ledger_handle *handle)
{
    return handle && handle->gauge ? ((struct ledger_gauge *)ledger_at(handle->gauge))->stack : 0;
}

static void describe(struct ledger_misuse *misuse, const struct ledger_handle *handle)
{
    misuse->created = creator_of(handle);
    if (misuse->what == MISUSE_EARLY_RELEASE) {
        const struct ledger_handle *child = family_find_child(handle);
        misuse->child_gauge = child ? LOAD(child->gauge) : 0;
        misuse->children = LOAD(handle->children);
    } else if (misuse->what != MISUSE_LATE_RELEASE) {
        misuse->last_release = handle->last_release;
        misuse->pattern = history_keep_misused(handle);
    }
}

/* One record serves every such call from a stack, and describes the handle of the first call. */
static ledger_ref record_for(const struct operation *operation, enum ledger_misuse_kind what,
                             unsigned type, const struct ledger_handle *handle)
{
    ledger_ref *bucket = &misuses.buckets[mix(operation->stack->self) % BUCKETS];
    ledger_ref ref = find(bucket, what, type, operation->stack->self, creator_of(handle));
    if (ref || !catalog_type(type))
        return ref;
    lock_take(&misuses.lock);
    ref = find(bucket, what, type, operation->stack->self, creator_of(handle));
    if (!ref && (ref = ledger_allocate(NULL, sizeof(struct ledger_misuse)))) {
        struct ledger_misuse *misuse = ledger_at(ref);
        misuse->what = what;
        misuse->stack = operation->stack->self;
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

static void count_misuse(struct operation *operation, ledger_ref ref, bool is_doubtful)
{
    struct ledger_misuse *misuse = ref ? ledger_at(ref) : NULL;
    /* A call counts once in a finding, however many stale handles its wait list holds. */
    if (!misuse || operation->accused == ref)
        return;
    operation->accused = ref;
    if (!is_doubtful) {
        ADD(misuse->count, 1);
    } else if (operation->doubt_count < MAX_DOUBTS) {
        ADD(misuse->doubts_in_flight, 1);
        operation->doubts[operation->doubt_count++] = ref;
    }
}

enum judgement {
    IS_CORRECT,
    IS_DOUBTFUL,
    IS_MISUSE
};

static enum judgement judge(const struct ledger_handle *handle, enum ledger_misuse_kind what)
{
    bool has_children = LOAD(handle->children);
    bool is_kept = has_children && !(api_types[handle->head.tag].flags & TYPE_IS_CHILDREN_FIRST);
    if (handle->count || (handle->flags & HANDLE_ADOPTED))
        return IS_CORRECT;
    if (apis[api_types[handle->head.tag].api].doubts_misuse &&
        !(handle->flags & HANDLE_QUARANTINED))
        return IS_DOUBTFUL;
    if (what == MISUSE_USE_AFTER_RELEASE) {
        if ((handle->flags & HANDLE_LENT_WHILE_DEAD) || ((handle->flags & HANDLE_LENT) && is_kept))
            return IS_CORRECT;
        /* The driver keeps the handle alive until its callback has run, which we do not see. */
        if (handle->flags & HANDLE_SHOWN)
            return IS_DOUBTFUL;
        /* A command in flight keeps its queue and buffers alive, and we do not see it end. */
        if ((handle->flags & HANDLE_LENT) && !(handle->flags & HANDLE_QUARANTINED))
            return IS_DOUBTFUL;
    }
    /* Unless the driver keeps the old handle, an unseen create may have reused its address. */
    bool may_be_another = !is_kept && !(handle->flags & HANDLE_QUARANTINED);
    bool has_unseen_creates = (handle->flags & HANDLE_LENT_WHILE_DEAD) ||
                              LOAD(may_create_unseen[api_types[handle->head.tag].api]);
    return may_be_another && has_unseen_creates ? IS_DOUBTFUL : IS_MISUSE;
}

NOINLINE void misuse_stale(struct operation *operation, enum ledger_misuse_kind what, unsigned type,
                           uintptr_t address, bool is_doubtful)
{
    const struct ledger_handle *seen = index_peek(operation->cache, type, address).record;
    if (!seen || (handle_flags(seen) & HANDLE_ADOPTED))
        return;
    struct ledger_handle *handle =
        stack_of(operation) ? index_lock(operation->cache, type, address).record : NULL;
    if (!handle)
        return;
    enum judgement judgement = judge(handle, what);
    if (judgement != IS_CORRECT)
        count_misuse(operation, record_for(operation, what, type, handle),
                     is_doubtful || judgement == IS_DOUBTFUL);
    if (what == MISUSE_OVER_RELEASE && judgement == IS_MISUSE && settings.trace)
        trace_add(operation, handle, ROLE_RELEASE);
    /* The quarantine will still pass on one release, and the driver must not get two. */
    if (what == MISUSE_OVER_RELEASE && (handle->flags & HANDLE_QUARANTINED))
        operation->repeats_withheld = operation->origin.function->deferrable;
    record_unlock(&handle->lock);
}

NOINLINE void misuse_rejected_release(struct operation *operation, unsigned type, uintptr_t address)
{
    struct ledger_handle *handle = index_lock(operation->cache, type, address).record;
    if (!handle)
        return;
    if (!handle->count)
        count_misuse(operation, record_for(operation, MISUSE_OVER_RELEASE, type, handle), false);
    record_unlock(&handle->lock);
}

NOINLINE void misuse_late_release(struct operation *operation, unsigned type, uintptr_t address)
{
    if (!stack_of(operation))
        return;
    struct ledger_handle *handle = index_lock(operation->cache, type, address).record;
    count_misuse(operation, record_for(operation, MISUSE_LATE_RELEASE, type, handle), false);
    if (handle)
        record_unlock(&handle->lock);
}

NOINLINE void misuse_early_release(struct operation *operation, struct ledger_handle *parent)
{
    count_misuse(operation, record_for(operation, MISUSE_EARLY_RELEASE, parent->head.tag, parent),
                 LOAD(may_end_unseen[api_types[parent->head.tag].api]));
}

NOINLINE void misuse_never_made(struct operation *operation, enum ledger_misuse_kind what,
                                unsigned type)
{
    count_misuse(operation, record_for(operation, what, type, NULL), true);
}

NOINLINE void misuse_abandoned(struct operation *operation, const struct ledger_handle *handle)
{
    ledger_ref ref = record_for(operation, MISUSE_ABANDONED, handle->head.tag, handle);
    if (!ref)
        return;
    struct ledger_misuse *misuse = ledger_at(ref);
    ADD(misuse->bytes, handle->extent.bytes);
    ADD(misuse->count, 1);
}

NOINLINE void misuse_settle_doubts(struct operation *operation, bool was_rejected)
{
    for (unsigned i = 0; i < operation->doubt_count; i++) {
        struct ledger_misuse *misuse = ledger_at(operation->doubts[i]);
        if (was_rejected)
            ADD(misuse->count, 1);
        SUBTRACT(misuse->doubts_in_flight, 1);
    }
}
