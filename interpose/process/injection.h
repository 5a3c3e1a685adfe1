/* Makes one call fail, as --fail-at asks, and notes what the program does about it. */
#pragma once

#include "calls/call.h"

enum injection_step {
    INJECTION_NONE,
    INJECTION_FAILS,   /* this call is not to reach the driver */
    INJECTION_FOLLOWS, /* it comes after the failure, and injection_returned must follow it */
};

/* While recording, before the call's effects. */
enum injection_step injection_consider(struct call *call);

/* Sets the call's status, and returns its result. */
uintptr_t refaudit_fail_call(const struct call *call);

void injection_returned(void);
void injection_note_exit_call(void);
