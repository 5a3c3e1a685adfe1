/*
 * Writes a place in a program as text. The results are allocated in the pool, and are not yet
 * escaped for any output format.
 */
#pragma once

#include "model/model.h"

/*
 * In order, these give "src/queue.c:88" (or "app+0x1267" without a line), "src/queue.c:88 in
 * unmap", and "unmap (src/queue.c:88)".
 */
const char *place_location(const struct frame *frame);
const char *place_with_function(const struct frame *frame);
const char *place_as_caller(const struct frame *frame);

/* As place_with_function for the stack's site, but cached, since a trace repeats its stacks. */
const char *place_of_site(struct map_entry **cache, const struct stack *stack);

/* ", via serve (main.c:12)", or nothing where there is no such frame. */
const char *place_via(const struct frame *caller);

/* " (called from main.c:7)": the callers that tell a stack from the others at its site; or "". */
const char *place_among(const struct stack *stack, stack_list others);
