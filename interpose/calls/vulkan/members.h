/* Lists the handles that were taken from each pool, so that they can end with it. */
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

/* Takes any one out of the list of this pool and type. Returns it, or 0. */
uintptr_t members_take(uintptr_t pool, unsigned type);
