/* Decides which findings matter, the verdict, and whether the gate fails. */
#pragma once

#include "options.h"

void gate_judge(struct report *report, const struct options *options);
