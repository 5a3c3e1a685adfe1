/*
 * Finds a stack's maker: the innermost frame that asked for the call rather than passed it on. Also
 * says whether that frame is the user's own code, or someone else's library.
 */
#pragma once

#include "model/model.h"

/* The patterns of --own, which must outlast every report. */
void makers_set_own(const char *const *patterns, size_t count);

bool makers_is_users(const struct frame *frame);

/* Sets the stack's maker and is_users. */
void makers_find(struct stack *stack, const char *bypassed_api);
