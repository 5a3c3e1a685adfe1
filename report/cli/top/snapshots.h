/* The non-interactive form of `top`: writes a snapshot at each interval, to stdout or to files. */
#pragma once

#include "cli/top/view.h"

/* Exits unless top can write each of the outputs. */
void snapshots_check(const struct options *options);

/* Stops after `count` snapshots, or when the program ends. Returns false if a write failed. */
bool snapshots_write(struct view *view, const struct options *options, uint64_t count);
