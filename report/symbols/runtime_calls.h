/* A runtime in front of a driver, as CUDA's is, is seen only through its calls to that driver. But
 * users know it by its own. */
#pragma once

#include "model/model.h"

/* Renames the stack's call where the runtime made it. Returns how many frames are the runtime's. */
size_t runtime_calls_name(struct stack *stack);

/* Whether the runtime made this call unasked, as it does to free leaked memory at exit. */
bool runtime_calls_is_unprompted(const struct stack *stack);
