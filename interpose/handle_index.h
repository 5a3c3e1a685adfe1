/*
 * Finds a handle's record by type and address. Readers take no lock: records are never unmapped,
 * a hit is checked against the record itself, and a miss is repeated under the shard's lock.
 *
 * A dead handle's record stays, so that stale uses are recognised, until its address is reused or
 * two sweeps have passed it.
 */
#pragma once

#include "thread.h"

static inline uint16_t handle_flags(const struct ledger_handle *handle)
{
    return LOAD(handle->flags);
}

/* Both need the handle's lock. */
static inline void handle_set(struct ledger_handle *handle, unsigned flags)
{
    STORE(handle->flags, (uint16_t)(handle->flags | flags));
}

static inline void handle_clear(struct ledger_handle *handle, unsigned flags)
{
    STORE(handle->flags, (uint16_t)(handle->flags & ~flags));
}

struct found_handle index_peek(struct thread *thread, unsigned type, uintptr_t address);

/* These return the record locked. index_claim adds a dead, adopted one if there is none. */
struct found_handle index_lock(struct thread *thread, unsigned type, uintptr_t address);
struct found_handle index_claim(struct thread *thread, unsigned type, uintptr_t address);
