/* Walks the calling thread's stack with libunwind, which knows every kind of unwind rule. */
#pragma once

#include "stacks/unwinder.h"

typedef void walk_visitor(const struct unwound_stack *stack, void *data);

/*
 * Calls visit with the stack as unwinder_run would give it, but without the slots. Returns false if
 * libunwind could not be run.
 */
bool libunwind_walk(const uintptr_t *words, size_t most_frames, walk_visitor *visit, void *data);
