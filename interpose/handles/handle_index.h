/*
 * Finds a handle's record by type and address. Readers usually take no lock: records are never
 * unmapped, and a hit is checked against the record itself. A miss is repeated under the shard's
 * lock if the shard changed meanwhile, or if the chain was long.
 *
 * A dead handle's record stays, so that stale uses are recognised, until its address is reused or
 * two sweeps for dead records have passed it.
 */
#pragma once

#include "handles/handle_cache.h"
#include "handles/state.h"

struct found_handle index_peek(struct handle_cache *cache, unsigned type, uintptr_t address);

/* These return the record locked. If there is none, index_claim adds a dead, adopted one. */
struct found_handle index_lock(struct handle_cache *cache, unsigned type, uintptr_t address);
struct found_handle index_claim(struct handle_cache *cache, unsigned type, uintptr_t address);
