/* Decides which unwinder gives a stack, and checks the one against the other. */
#pragma once

#include "stacks/unwinder.h"

/* Fills unwinder->stack, with one frame more than is kept. Returns whether libunwind did. */
bool unwinder_choice_run(struct unwinder *unwinder, const uintptr_t *words);

/* Whether libunwind finds other frames than the recorder's own unwinder has just found. */
bool unwinder_choice_disagrees(const struct unwound_stack *own, const uintptr_t *words);
