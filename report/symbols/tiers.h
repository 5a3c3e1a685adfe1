/*
 * Node and .NET compile a function several times as it grows hot, and each tier puts other frames of
 * the runtime around it. Without those frames, one call reads the same in every tier.
 */
#pragma once

#include "model/model.h"

/*
 * Leaves the runtime's frames out, and puts one nameless frame for the user's code that has no name.
 * *boundary is an index of the frames, and moves with them.
 */
void tiers_even_out(struct stack *stack, size_t *boundary);

/* What would give a virtual machine's site a name, a line or a surer one. NULL if nothing would. */
const char *tiers_complaint(const struct stack *stack, const struct process *process);
