/*
 * NCCL's outputs that are written after their call has returned: at the end of the group, or by a
 * thread of NCCL's if the communicator does not block. They are only ever read here.
 */
#pragma once

#include "calls/call.h"

/* The call has succeeded. Its first argument is a communicator, and it has cleared the output. */
void late_outputs_expect(struct call *call, unsigned type, uintptr_t output, bool is_in_group);

enum group_outcome {
    GROUP_IS_DONE,
    GROUP_GOES_ON, /* in the background */
    GROUP_FAILED,
};

/* The calling thread's outermost group has ended. */
void late_outputs_end_group(struct call *call, enum group_outcome outcome);

/* Records those that have arrived in the background. The call names this communicator, or 0. */
void late_outputs_look(struct call *call, uintptr_t named);

/* Stops waiting for the outputs of one communicator's calls, or with 0 of all, and notes that. */
void late_outputs_give_up(uintptr_t communicator);
