/* Chooses between the recorder's own unwinder and libunwind, and checks one against the other. */
#pragma once

#include "stacks/unwinder.h"

/*
 * Fills unwinder->stack, with up to one frame more than --depth keeps. Returns whether the frames
 * came from libunwind.
 */
bool unwinder_choice_run(struct unwinder *unwinder, const uintptr_t *words);

/* Whether libunwind finds other frames than the recorder's own unwinder has just found. */
bool unwinder_choice_disagrees(const struct unwound_stack *own, const uintptr_t *words);
