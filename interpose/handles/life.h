/* The steps that begin and end a handle's life. The handle is locked for each. */
#pragma once

#include "handles/handle_cache.h"

/* Stamped on each new handle; refaudit.h's checkpoints advance it. */
extern uint32_t handle_checkpoint;
/* Likewise. It advances whenever a reset or the like ends handles in bulk. */
extern uint32_t handle_era;
extern THREAD_LOCAL uint32_t handle_ignore_depth;

/* Whether its record can serve for a new handle as it is. */
bool life_is_over(const struct ledger_handle *handle);

void life_create(struct handle_cache *cache, struct ledger_handle *handle, struct ledger_cell *site,
                 ledger_ref parent, uint64_t bytes);

/* Gives a dead handle its first reference. */
void life_begin(struct handle_cache *cache, struct ledger_handle *handle, struct ledger_cell *site);
void life_end(struct handle_cache *cache, struct ledger_handle *handle, struct ledger_cell *site);

/* The last step of life_begin, and the way back from a life_end that the driver has refused. */
void life_count_in(struct handle_cache *cache, struct ledger_handle *handle,
                   struct ledger_cell *site);

/* Keeps a life that has ended well, as evidence of which sites belong together. */
void life_remember(const struct ledger_handle *handle, struct ledger_cell *site);
