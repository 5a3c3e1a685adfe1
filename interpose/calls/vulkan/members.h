/* Lists the handles that were taken from each Vulkan pool, so that they can end with the pool. */
#pragma once

#include "handles/operation.h"

struct member {
    uintptr_t pool;
    uintptr_t handle;
    unsigned type;
};

/* Returns false when there is no memory; the handle must not be recorded then. */
bool members_add(struct member member);
void members_remove(struct member member);

/* Removes any one handle of this type from the pool's list. Returns it, or 0 if none is left. */
uintptr_t members_take(uintptr_t pool, unsigned type);
