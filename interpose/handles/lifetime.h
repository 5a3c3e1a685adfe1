/*
 * The steps that update a handle's record and its gauges when the program gains its first reference
 * or loses its last. The handle must be locked for each.
 */
#pragma once

#include "handles/handle_cache.h"

/* Each new handle stores this number. A checkpoint through refaudit.h advances it. */
extern uint32_t handle_checkpoint;
/* Each new handle stores this too. It advances when a reset or the like ends handles in bulk. */
extern uint32_t handle_era;
extern THREAD_LOCAL uint32_t handle_ignore_depth;

/* Whether the handle has ended completely, so that a new handle can reuse its record as it is. */
bool lifetime_is_over(const struct ledger_handle *handle);

void lifetime_create(struct handle_cache *cache, struct ledger_handle *handle,
                     struct ledger_cell *site, ledger_ref parent, uint64_t bytes);

/* Gives a dead handle its first reference. */
void lifetime_begin(struct handle_cache *cache, struct ledger_handle *handle,
                    struct ledger_cell *site);
void lifetime_end(struct handle_cache *cache, struct ledger_handle *handle,
                  struct ledger_cell *site);

/*
 * Adds a reference and counts the handle as live. This is the last step of lifetime_begin, and it
 * also undoes lifetime_end when the driver has refused the release.
 */
void lifetime_count_in(struct handle_cache *cache, struct ledger_handle *handle,
                       struct ledger_cell *site);

/*
 * Records the call pattern of a handle that was released properly, as evidence of which creates,
 * retains and releases belong together.
 */
void lifetime_keep_pattern(const struct ledger_handle *handle, struct ledger_cell *site);
