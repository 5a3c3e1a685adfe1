#include "handles/usual.h"

#include "handles/amounts/gauge.h"
#include "handles/family.h"
#include "handles/handle.h"
#include "handles/handle_index.h"
#include "handles/history.h"

bool usual_use(struct handle_cache *cache, unsigned type, uintptr_t address, ledger_ref *ref)
{
    struct found_handle found = index_peek(cache, type, address);
    *ref = found.ref;
    return !found.record || LOAD(found.record->count);
}

bool usual_create(struct handle_cache *cache, struct hinted_stack from, unsigned type,
                  uintptr_t address, ledger_ref parent, uint64_t bytes)
{
    if (UNLIKELY(!from.hint->subject))
        from.hint->subject = gauge_site_cell(cache, from.stack, type);
    struct ledger_cell *site = from.hint->subject;
    struct ledger_handle *handle = LIKELY(site) ? index_claim(cache, type, address).record : NULL;
    if (UNLIKELY(!handle))
        return false;
    bool is_free = lifetime_is_over(handle);
    if (LIKELY(is_free))
        lifetime_create(cache, handle, site, parent, bytes);
    record_unlock(&handle->lock);
    return is_free;
}

/* Counts a retain, or a release that is not the last, and unlocks the handle. */
static inline bool step(struct handle_cache *cache, struct hinted_stack from,
                        struct ledger_handle *handle, bool is_retain)
{
    struct ledger_cell *total = cache->totals[handle->head.tag];
    bool counted = LIKELY(total && handle->count) &&
                   history_add_hinted(cache, handle, is_retain ? ROLE_RETAIN : ROLE_RELEASE, from,
                                      handle->count + is_retain);
    if (LIKELY(counted) && is_retain) {
        total->type.retained++;
        state_apply(handle, HANDLE_GAINS_REFERENCE);
    } else if (LIKELY(counted)) {
        total->type.released++;
        state_apply(handle, HANDLE_LOSES_REFERENCE);
    }
    record_unlock(&handle->lock);
    return counted;
}

bool usual_retain(struct handle_cache *cache, struct hinted_stack from, unsigned type,
                  uintptr_t address)
{
    struct ledger_handle *handle = index_lock(cache, type, address).record;
    return LIKELY(handle) && step(cache, from, handle, true);
}

bool usual_release(struct handle_cache *cache, struct hinted_stack from, unsigned type,
                   uintptr_t address, bool *was_complete)
{
    if (UNLIKELY((from.stack->flags & STACK_AT_EXIT) | handle_type_is_wrapped(type)))
        return false;
    struct ledger_handle *handle = index_lock(cache, type, address).record;
    if (UNLIKELY(!handle))
        return false;
    if (handle->count != 1)
        return step(cache, from, handle, false);
    struct ledger_cell *site = gauge_cell_of(cache, handle->gauge);
    if (UNLIKELY(!site || LOAD(handle->children))) {
        record_unlock(&handle->lock);
        return false;
    }
    handle->last_release = from.stack->self;
    gauge_total(cache, site)->type.released++;
    if (UNLIKELY(family_is_complete(handle)) && (api_types[type].flags & TYPE_IS_COMPLETES)) {
        *was_complete = true;
        site->site.ended_complete++;
    }
    lifetime_end(cache, handle, site);
    lifetime_keep_pattern(handle, site);
    family_unlock(cache, handle);
    return true;
}
