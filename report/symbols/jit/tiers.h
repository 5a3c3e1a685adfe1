/*
 * Node and .NET compile a function again as it grows hot, in steps called tiers, and each tier puts
 * different frames of the runtime around it. This module removes those frames, so that one call has
 * the same stack in every tier.
 */
#pragma once

#include "model/model.h"

/*
 * Removes the runtime's frames, and puts a nameless frame where the user's code has no name.
 * *boundary is an index into the frames, and is adjusted to match.
 */
void tiers_even_out(struct stack *stack, size_t *boundary);

/* Sets stack->complaint, if an option could give the site a name, a line or a surer name. */
void tiers_complain(struct stack *stack, const struct process *process);
