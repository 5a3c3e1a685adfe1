/*
 * Keeps threads that share a queue or a context off that parent's cache line.
 *
 * A thread that keeps adding children to one parent pays for many in advance, and then counts
 * against that credit on a line of its own. So a parent's count of children is too high while the
 * program owns it, when nothing reads it, and the leases are recalled before its last release.
 */
#pragma once

#include "handles/handle_cache.h"

/* Returns false if the caller is to change the parent's own count instead. */
bool leases_count_child(struct handle_cache *cache, ledger_ref parent, int32_t change);

/* The parent must be locked. */
void leases_recall(struct ledger_handle *parent);
