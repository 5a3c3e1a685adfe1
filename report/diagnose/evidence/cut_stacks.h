/* Stacks that --depth cut short end at different callers. This lines them up again. */
#pragma once

#include "diagnose/reasons.h"

/* Sets each candidate's path and trunk. */
void cut_stacks_align(struct candidates *candidates);
