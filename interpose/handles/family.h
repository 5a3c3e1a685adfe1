/*
 * Links handles to their parents, which stay alive while they have children. A thread may take a
 * parent's lock while it holds the child's, but never the reverse.
 */
#pragma once

#include "handles/handle_cache.h"
#include "handles/handle_index.h"

/* These need the handle's lock. */
void family_join(struct handle_cache *cache, struct ledger_handle *child, ledger_ref parent,
                 bool completes);
void family_rejoin(struct ledger_handle *child);
bool family_is_complete(const struct ledger_handle *event);

/*
 * Unlocks the handle. If it has neither references nor children left, it stops counting as a child
 * of its parent.
 */
void family_unlock(struct handle_cache *cache, struct ledger_handle *handle);

/* Returns a descendant of this handle that the program owns, or NULL. Scans the whole ledger. */
const struct ledger_handle *family_find_child(const struct ledger_handle *parent);

/* Whether an ancestor that had to outlive the handle has been destroyed, and so has ended it. */
bool family_has_ended_ancestor(const struct ledger_handle *handle);
