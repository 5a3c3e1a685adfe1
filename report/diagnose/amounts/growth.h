/* Measures recent growth, which tells a slow leak from a steady cache in a running process. */
#pragma once

#include "model/options.h"

/* Sets each finding's growth, and the caller that tells it from others at its site. */
void growth_measure(struct report *report, const struct options *options);
