/*
 * Records the handles that NCCL writes to an output after the call has returned. That happens at
 * the end of the group, or on a thread of NCCL's if the communicator does not block. The recorder
 * only ever reads these outputs.
 */
#pragma once

#include "calls/call.h"

/*
 * Starts waiting for an output. The call must have succeeded, have a communicator as its first
 * argument, and have cleared the output.
 */
void late_outputs_expect(struct call *call, unsigned type, uintptr_t output, bool is_in_group);

enum group_outcome {
    GROUP_IS_DONE,
    GROUP_GOES_ON, /* NCCL is completing the group in the background */
    GROUP_FAILED,
};

/* The calling thread's outermost group has ended. */
void late_outputs_end_group(struct call *call, enum group_outcome outcome);

/*
 * Records the outputs that NCCL has written in the background. `named` is the communicator that
 * this call was given, or 0.
 */
void late_outputs_look(struct call *call, uintptr_t named);

/*
 * Stops waiting for the outputs of one communicator's calls, or of all if given 0. Adds a note that
 * those outputs went unseen.
 */
void late_outputs_give_up(uintptr_t communicator);
