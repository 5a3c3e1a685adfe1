/* The order of functions in a source file, including those that made no call. */
#pragma once

#include "read/recording.h"

/* Learns what lies above the functions in this many of a stack's innermost frames. */
void outline_read(struct map_entry **outline, struct recording *recording, ledger_ref stack,
                  size_t frame_count);

/* For a frame's place: the first line of the function above its own, or 0 if none is known. */
uint32_t outline_function_above(struct map_entry **outline, uint64_t place);
