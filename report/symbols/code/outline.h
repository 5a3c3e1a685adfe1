/* Finds which function precedes another in its source file, even one that made no recorded call. */
#pragma once

#include "read/recording.h"

/* For each function in the stack's innermost frame_count frames, notes the function above it. */
void outline_read(struct map_entry **outline, struct recording *recording, ledger_ref stack,
                  size_t frame_count);

/* Given a frame's `place`, the first line of the function above that frame's, or 0 if unknown. */
uint32_t outline_function_above(struct map_entry **outline, uint64_t place);
