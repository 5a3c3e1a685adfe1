/* Records a call that was refused for lack of memory or resources, and what was held just then. */
#pragma once

#include "handles/operation.h"

/* `type` is that of the handle which the call was to make, or TYPE_COUNT if it makes none. */
void refusals_add(struct operation *operation, unsigned type, int32_t status);
