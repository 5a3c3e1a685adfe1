/*
 * Which stacks did what to a handle, and how often: the evidence for blame. Its size follows the
 * number of distinct stacks, not of calls. Every function here needs the handle's lock.
 */
#pragma once

#include "handles/handle_cache.h"
#include "stacks/stack.h"

/* Adds an entry with a count of 0 where there is none. NULL once the ledger is out of room. */
struct ledger_entry *history_entry(struct handle_cache *cache, struct ledger_handle *handle,
                                   enum ledger_role role, uint32_t key);

/* level is the higher of the handle's counts before and after. */
bool history_add(struct handle_cache *cache, struct ledger_handle *handle, enum ledger_role role,
                 ledger_ref stack, uint32_t level);

/* The same, and quicker for a handle that has met very many stacks. */
bool history_add_hinted(struct handle_cache *cache, struct ledger_handle *handle,
                        enum ledger_role role, struct hinted_stack from, uint32_t level);

void history_take_back(struct handle_cache *cache, struct ledger_handle *handle,
                       enum ledger_role role, ledger_ref stack);

typedef void history_visitor(const struct ledger_entry *entry, void *data);
void history_visit(const struct ledger_handle *handle, history_visitor *visit, void *data);

void history_clear(struct handle_cache *cache, struct ledger_handle *handle);

/* Keeps the life of a handle whose last reference has just gone, if none like it has been kept. */
void history_keep_balanced(const struct ledger_handle *handle);
ledger_ref history_keep_misused(const struct ledger_handle *handle);
