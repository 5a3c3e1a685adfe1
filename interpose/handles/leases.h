/*
 * Saves threads that share a queue or a context from all writing that parent's count of children.
 *
 * A thread that keeps adding children to one parent takes a lease: it adds many to the count in
 * advance, and then counts its children against the lease, on a cache line of its own. So the
 * parent's count is too high while the program owns the parent, but nothing needs the exact count
 * then. The leases are recalled before the parent's last release.
 */
#pragma once

#include "handles/handle_cache.h"

/*
 * Counts a child in or out against this thread's lease. Returns false if it could not, and the
 * caller must then change the parent's own count.
 */
bool leases_count_child(struct handle_cache *cache, ledger_ref parent, int32_t change);

/* Ends all leases on the parent, which makes its count of children exact. It must be locked. */
void leases_recall(struct ledger_handle *parent);
