/*
 * Names a call as the user wrote it. A runtime in front of a driver, such as CUDA's, is recorded
 * only through its calls to that driver, but users know the runtime's functions, such as
 * cudaMalloc.
 */
#pragma once

#include "model/model.h"

/*
 * If the runtime made the stack's call, renames it after the runtime's function. Returns how many
 * of the innermost frames are the runtime's.
 */
size_t runtime_calls_name(struct stack *stack);

/* Whether the runtime made this call unasked, as it does to free leaked memory at exit. */
bool runtime_calls_is_unprompted(const struct stack *stack);
