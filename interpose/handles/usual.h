/*
 * The fast path for what nearly every call does: it uses live handles, and creates, retains or
 * releases one, with nothing else to note. In any other case these functions return false, having
 * changed nothing, and the caller must use handle.h, which covers every case.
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

/*
 * A last release of a complete event sets *was_complete, which is needed to undo the release if the
 * driver refuses it.
 */
bool usual_release(struct handle_cache *cache, struct hinted_stack from, unsigned type,
                   uintptr_t address, bool *was_complete);
