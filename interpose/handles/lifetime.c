#include "handles/lifetime.h"

#include "handles/amounts/backlog.h"
#include "handles/amounts/bytes.h"
#include "handles/amounts/gauge.h"
#include "handles/family.h"
#include "handles/history.h"
#include "handles/leases.h"

uint32_t handle_checkpoint, handle_era;
THREAD_LOCAL uint32_t handle_ignore_depth;

bool lifetime_is_over(const struct ledger_handle *handle)
{
    return !(handle->count | LOAD(handle->children) | (handle->flags & HANDLE_HOLDS_PARENT));
}

static NOINLINE void begin_bytes(struct ledger_handle *handle)
{
    bytes_raise(bytes_of(handle->gauge), handle->extent.bytes);
    if (api_types[handle->head.tag].flags & TYPE_IS_KEPT_BY_COMMANDS)
        backlog_note_create(handle);
}

static NOINLINE void end_bytes(const struct ledger_handle *handle)
{
    bytes_lower(bytes_of(handle->gauge), handle->extent.bytes);
    if (api_types[handle->head.tag].flags & TYPE_IS_KEPT_BY_COMMANDS)
        backlog_note_end(handle, bytes_of(handle->gauge));
}

void lifetime_count_in(struct handle_cache *cache, struct ledger_handle *handle,
                       struct ledger_cell *site)
{
    if (UNLIKELY(api_types[site->head.tag].flags & TYPE_IS_SIZED))
        begin_bytes(handle);
    gauge_raise(cache, site);
    state_apply(handle, HANDLE_GAINS_REFERENCE);
}

void lifetime_begin(struct handle_cache *cache, struct ledger_handle *handle,
                    struct ledger_cell *site)
{
    if (UNLIKELY(handle->history))
        history_clear(cache, handle);
    handle->gauge = site->gauge;
    handle->last_release = 0;
    handle->operations = 0;
    handle->thread = (uint8_t)cache->thread;
    handle->era = LOAD(handle_era);
    handle->checkpoint = LOAD(handle_checkpoint);
    if (UNLIKELY(handle_ignore_depth))
        state_apply(handle, HANDLE_IS_IGNORED);
    BUMP(site->created, 1);
    lifetime_count_in(cache, handle, site);
}

void lifetime_end(struct handle_cache *cache, struct ledger_handle *handle,
                  struct ledger_cell *site)
{
    if (UNLIKELY(LOAD(handle->children)))
        leases_recall(handle);
    state_apply(handle, HANDLE_LOSES_ALL_REFERENCES);
    site->ended++;
    if (UNLIKELY(api_types[site->head.tag].flags & TYPE_IS_SIZED))
        end_bytes(handle);
    gauge_lower(cache, site);
}

void lifetime_create(struct handle_cache *cache, struct ledger_handle *handle,
                     struct ledger_cell *site, ledger_ref parent, uint64_t bytes)
{
    uint16_t type_flags = api_types[site->head.tag].flags;
    state_apply(handle, HANDLE_IS_MADE_ANEW);
    STORE(handle->extent.bytes, type_flags & TYPE_IS_SIZED ? bytes : 0);
    family_join(cache, handle, parent, type_flags & TYPE_IS_COMPLETES);
    BUMP(gauge_total(cache, site)->created, 1);
    lifetime_begin(cache, handle, site);
}

void lifetime_keep_pattern(const struct ledger_handle *handle, struct ledger_cell *site)
{
    bool is_usual = !handle->history && site->usual_release == handle->last_release;
    if (UNLIKELY(!is_usual) && !(handle->flags & HANDLE_ADOPTED)) {
        history_keep_balanced(handle);
        site->usual_release = handle->history ? 0 : handle->last_release;
    }
}
