/* The steps that begin and end a handle's life. The handle is locked for each. */
#pragma once

#include "handles/handle_cache.h"

/* Stamped on each new handle; refaudit.h's checkpoints advance it. */
extern uint32_t handle_checkpoint;
/* Likewise. It advances whenever a reset or the like ends handles in bulk. */
extern uint32_t handle_era;
extern THREAD_LOCAL uint32_t handle_ignore_depth;

/* Whether its record can serve for a new handle as it is. */
bool lifetime_is_over(const struct ledger_handle *handle);

void lifetime_create(struct handle_cache *cache, struct ledger_handle *handle,
                     struct ledger_cell *site, ledger_ref parent, uint64_t bytes);

/* Gives a dead handle its first reference. */
void lifetime_begin(struct handle_cache *cache, struct ledger_handle *handle,
                    struct ledger_cell *site);
void lifetime_end(struct handle_cache *cache, struct ledger_handle *handle,
                  struct ledger_cell *site);

/* The last step of lifetime_begin, and the way back from a lifetime_end that the driver has
 * refused. */
void lifetime_count_in(struct handle_cache *cache, struct ledger_handle *handle,
                       struct ledger_cell *site);

/* Keeps a life that has ended well, as evidence of which sites belong together. */
void lifetime_keep_pattern(const struct ledger_handle *handle, struct ledger_cell *site);
