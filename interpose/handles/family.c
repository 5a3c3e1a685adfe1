#include "handles/family.h"

#include "handles/leases.h"

enum {
    MAX_GENERATIONS = 16
};

static struct ledger_handle *parent_of(const struct ledger_handle *handle)
{
    ledger_ref parent = LOAD(handle->parent);
    return parent ? ledger_at(parent) : NULL;
}

void family_rejoin(struct ledger_handle *child)
{
    for (unsigned i = 0; i < MAX_GENERATIONS; i++) {
        struct ledger_handle *parent = parent_of(child);
        bool joins = parent && !(child->flags & HANDLE_HOLDS_PARENT);
        if (joins)
            state_apply(child, HANDLE_JOINS_PARENT);
        bool revives_parent = joins && state_add_children(parent, 1) == 1 && !LOAD(parent->count);
        if (i > 0)
            record_unlock(&child->lock);
        if (!revives_parent || i + 1 == MAX_GENERATIONS)
            return;
        child = parent;
        record_lock(&child->lock);
    }
}

void family_join(struct handle_cache *cache, struct ledger_handle *child, ledger_ref parent_ref,
                 bool completes)
{
    struct ledger_handle *parent = parent_ref ? ledger_at(parent_ref) : NULL;
    /* A dead parent's record may be swept at any moment, so nothing may point to it. */
    if (!parent || parent == child || (!LOAD(parent->count) && !LOAD(parent->children))) {
        STORE(child->parent, 0);
        return;
    }
    STORE(child->parent, parent_ref);
    if (!leases_count_child(cache, parent_ref, 1))
        state_add_children(parent, 1);
    if (completes) {
        STORE(child->extent.finishes.begun, LOAD(parent->extent.finishes.begun));
        state_apply(child, HANDLE_JOINS_QUEUE);
    } else {
        state_apply(child, HANDLE_JOINS_PARENT);
    }
}

bool family_is_complete(const struct ledger_handle *event)
{
    const struct ledger_handle *parent =
        event->flags & HANDLE_HOLDS_PARENT ? parent_of(event) : NULL;
    return ledger_handle_is_complete(event, event->flags,
                                     parent ? LOAD(parent->extent.finishes.done) : 0);
}

/*
 * Unlocks the handle, and detaches it from its parent if it is dead. Returns the parent, locked, if
 * that may now have to be detached from its own parent.
 */
static inline struct ledger_handle *leave(struct handle_cache *cache, struct ledger_handle *handle)
{
    bool lets_go =
        (handle->flags & HANDLE_HOLDS_PARENT) && !handle->count && !LOAD(handle->children);
    ledger_ref parent_ref = lets_go ? handle->parent : 0;
    if (lets_go)
        state_apply(handle, HANDLE_LEAVES_PARENT);
    record_unlock(&handle->lock);
    if (!parent_ref || LIKELY(leases_count_child(cache, parent_ref, -1)))
        return NULL;
    struct ledger_handle *parent = ledger_at(parent_ref);
    /*
     * A thread that releases the parent locks it first, so either that thread sees this change or
     * this thread sees the lock.
     */
    if (state_add_children(parent, UINT32_MAX) || (!LOAD(parent->lock) && LOAD(parent->count)))
        return NULL;
    record_lock(&parent->lock);
    return parent;
}

static NOINLINE void leave_ancestors(struct handle_cache *cache, struct ledger_handle *handle)
{
    while (handle)
        handle = leave(cache, handle);
}

void family_unlock(struct handle_cache *cache, struct ledger_handle *handle)
{
    struct ledger_handle *parent = leave(cache, handle);
    if (UNLIKELY(parent))
        leave_ancestors(cache, parent);
}

static bool descends_from(const struct ledger_handle *handle, const struct ledger_handle *ancestor)
{
    for (unsigned i = 0; i < MAX_GENERATIONS && (handle_flags(handle) & HANDLE_HOLDS_PARENT); i++) {
        handle = parent_of(handle);
        if (!handle || handle == ancestor)
            return handle;
    }
    return false;
}

const struct ledger_handle *family_find_child(const struct ledger_handle *parent)
{
    for (ledger_ref ref = 0; (ref = ledger_next(ref, LEDGER_HANDLE));) {
        const struct ledger_handle *handle = ledger_at(ref);
        if (LOAD(handle->count) && descends_from(handle, parent))
            return handle;
    }
    return NULL;
}

bool family_has_ended_ancestor(const struct ledger_handle *handle)
{
    for (unsigned i = 0; i < MAX_GENERATIONS && (handle_flags(handle) & HANDLE_HOLDS_PARENT); i++) {
        handle = parent_of(handle);
        if (!handle)
            return false;
        if (!LOAD(handle->count) && (api_types[handle->head.tag].flags & TYPE_IS_CHILDREN_FIRST))
            return true;
    }
    return false;
}
