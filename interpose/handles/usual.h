/*
 * What nearly every call does: it names live handles, and makes, retains or releases one, with
 * nothing to note besides. Each of these returns false, having changed nothing, where that is not
 * so; handle.h has every case.
 */
#pragma once

#include "handles/handle_cache.h"
#include "stacks/stack.h"

/* Sets *ref to the handle's record, or to 0 if it has none. */
bool usual_use(struct handle_cache *cache, unsigned type, uintptr_t address, ledger_ref *ref);

bool usual_create(struct handle_cache *cache, struct hinted_stack from, unsigned type,
                  uintptr_t address, ledger_ref parent, uint64_t bytes);
bool usual_retain(struct handle_cache *cache, struct hinted_stack from, unsigned type,
                  uintptr_t address);

/* Sets *was_complete for a last release, which the driver may yet refuse. */
bool usual_release(struct handle_cache *cache, struct hinted_stack from, unsigned type,
                   uintptr_t address, bool *was_complete);
