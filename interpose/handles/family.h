/* Parents and children. A child's lock may be held while its parent's is taken, never the reverse.
 */
#pragma once

#include "handles/handle_cache.h"
#include "handles/handle_index.h"

/* These need the handle's lock. */
void family_join(struct handle_cache *cache, struct ledger_handle *child, ledger_ref parent,
                 bool completes);
void family_rejoin(struct ledger_handle *child);
bool family_is_complete(const struct ledger_handle *event);

/* Drops the lock. If nothing keeps the handle alive any more, it lets go of its parent. */
void family_unlock(struct handle_cache *cache, struct ledger_handle *handle);

/* Some owned handle that descends from this one, or NULL. Scans the whole ledger. */
const struct ledger_handle *family_find_child(const struct ledger_handle *parent);

/* Whether an ancestor that had to outlive it has been destroyed, which ended it too. */
bool family_has_ended_ancestor(const struct ledger_handle *handle);
