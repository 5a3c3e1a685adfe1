/* How a place in a program is written. All are pooled, and none is escaped yet. */
#pragma once

#include "model/model.h"

/* "src/queue.c:88" or "app+0x1267"; the same with " in unmap"; and "unmap (src/queue.c:88)". */
const char *place_location(const struct frame *frame);
const char *place_with_function(const struct frame *frame);
const char *place_as_caller(const struct frame *frame);

/* The place of a stack's site, worded once however many operations of a trace share it. */
const char *place_of_site(struct map_entry **cache, const struct stack *stack);

/* ", via serve (main.c:12)", or nothing where there is no such frame. */
const char *place_via(const struct frame *caller);

/* " (called from main.c:7)": the callers that tell a stack from the others at its site; or "". */
const char *place_among(const struct stack *stack, stack_list others);
