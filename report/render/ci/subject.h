/* Chooses the one place that a finding is about, for formats that can point at only one. */
#pragma once

#include "model/model.h"

/*
 * For an exhaustion or a limit in bytes, the stack of the line to fix, which holds the memory.
 * Otherwise the finding's own stack.
 */
const struct stack *subject_stack(const struct finding *finding);

/* The headline, with the place of a refused call if subject_stack points elsewhere. */
const char *subject_headline(const struct finding *finding);
