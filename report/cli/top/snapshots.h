/* Writes reading after reading, to stdout or to files. */
#pragma once

#include "cli/top/view.h"

/* Exits unless top can write each of the outputs. */
void snapshots_check(const struct options *options);

/* Stops after count readings, or when the program ends. Returns false if a file was not written. */
bool snapshots_write(struct view *view, const struct options *options, uint64_t count);
