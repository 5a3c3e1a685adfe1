/* Walks the calling thread's stack with libunwind, which reads all that a table can say. */
#pragma once

#include "stacks/unwinder.h"

typedef void walk_visitor(const struct unwound_stack *stack, void *data);

/* Shows the visitor what unwinder_run would fill in, but no slots. False if it could not. */
bool libunwind_walk(const uintptr_t *words, size_t most_frames, walk_visitor *visit, void *data);
