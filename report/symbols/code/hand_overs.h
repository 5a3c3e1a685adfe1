/*
 * Guesses which function started a thread or registered a callback, by finding the code that takes
 * the address of the thread's or callback's function. That is called a hand-over: the giver's stack
 * takes the address, and the receiver's stack runs the function.
 */
#pragma once

#include "read/recording.h"

enum {
    HAND_OVER_FRAMES = 3
};

struct stack_ends {
    uint64_t inner[HAND_OVER_FRAMES]; /* `routine` of each of the innermost frames, or 0 */
    /* The start of the outermost of the user's functions, encoded as a ledger's frame is; or 0. */
    uint64_t outermost;
};

/* Also adds to *taken the code addresses that the stack's innermost functions take. */
struct stack_ends hand_overs_read(struct recording *recording, ledger_ref stack,
                                  struct map_entry **taken);

/*
 * Returns 0 if none of the giver's inner functions takes the address of the receiver's outermost
 * function. Otherwise the result is higher for a nearer frame, up to HAND_OVER_FRAMES for the
 * innermost.
 */
unsigned hand_overs_nearness(struct map_entry **taken, const struct stack_ends *giver,
                             const struct stack_ends *receiver);
