/* How strongly the evidence says that one acquire and one release belong together. */
#pragma once

#include "diagnose/lives.h"

/* From the code alone: the call tree, names and places. */
double affinity_of_stacks(const struct stack *acquire, const struct stack *release);

/* From that, from when both happened to this handle, and from what they did to the others. */
double affinity_of_acts(struct lives *lives, const struct act *acquire, const struct act *release,
                        uint64_t surplus);

/* How likely an acquire is to be the unmatched one, on the same scale. */
double affinity_for_nothing(struct lives *lives, const struct act *acquire);
