/*
 * Keeps each handle's history: which stacks did what to it, and how often. That is the evidence for
 * blame. Its size follows the number of distinct stacks, not of calls. Every function here needs
 * the handle's lock.
 */
#pragma once

#include "handles/handle_cache.h"
#include "stacks/stack.h"

/* Finds an entry, or adds one with a count of 0. Returns NULL once the ledger is out of room. */
struct ledger_entry *history_entry(struct handle_cache *cache, struct ledger_handle *handle,
                                   enum ledger_role role, uint32_t key);

/* `level` is the higher of the handle's reference counts before and after the operation. */
bool history_add(struct handle_cache *cache, struct ledger_handle *handle, enum ledger_role role,
                 ledger_ref stack, uint32_t level);

/* Like history_add, but quicker for a handle whose history has very many stacks. */
bool history_add_hinted(struct handle_cache *cache, struct ledger_handle *handle,
                        enum ledger_role role, struct hinted_stack from, uint32_t level);

void history_take_back(struct handle_cache *cache, struct ledger_handle *handle,
                       enum ledger_role role, ledger_ref stack);

typedef void history_visitor(const struct ledger_entry *entry, void *data);
void history_visit(const struct ledger_handle *handle, history_visitor *visit, void *data);

void history_clear(struct handle_cache *cache, struct ledger_handle *handle);

/*
 * Records the call pattern of a handle that has just lost its last reference, unless a similar
 * pattern is recorded already.
 */
void history_keep_balanced(const struct ledger_handle *handle);
ledger_ref history_keep_misused(const struct ledger_handle *handle);
