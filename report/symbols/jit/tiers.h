/*
 * Node and .NET compile a function several times as it grows hot, and each tier puts other frames
 * of the runtime around it. Without those frames, one call reads the same in every tier.
 */
#pragma once

#include "model/model.h"

/*
 * Leaves the runtime's frames out, and puts one nameless frame for the user's code that has no
 * name. *boundary is an index of the frames, and moves with them.
 */
void tiers_even_out(struct stack *stack, size_t *boundary);

/* Sets the complaint, if something would give the site a name, a line or a surer name. */
void tiers_complain(struct stack *stack, const struct process *process);
