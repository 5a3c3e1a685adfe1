/* Which function started a thread, or registered a callback: the one that takes its address. */
#pragma once

#include "read/recording.h"

enum {
    HAND_OVER_FRAMES = 3
};

struct stack_ends {
    uint64_t inner[HAND_OVER_FRAMES]; /* the routines of the innermost frames, or 0 */
    uint64_t outermost; /* where the outermost of the user's functions starts, as a frame; or 0 */
};

/* Adds the addresses that the inner functions take to *taken. */
struct stack_ends hand_overs_read(struct recording *recording, ledger_ref stack,
                                  struct map_entry **taken);

/*
 * 0 if none of the giver's inner functions takes the address of the receiver's outermost.
 * Otherwise up to HAND_OVER_FRAMES, which stands for the innermost.
 */
unsigned hand_overs_nearness(struct map_entry **taken, const struct stack_ends *giver,
                             const struct stack_ends *receiver);
