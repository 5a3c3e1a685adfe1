/* Makes one call fail, as --fail-at asks, and notes what the program does about it. */
#pragma once

#include "calls/call.h"

enum injection_step {
    INJECTION_NONE,
    INJECTION_FAILS,   /* this call is not to reach the driver */
    INJECTION_FOLLOWS, /* the call comes after the failure; call injection_returned after it */
};

/* Must be called while recording, before the call's effects are applied. */
enum injection_step injection_consider(struct call *call);

/* Sets the call's status, and returns its result. */
uintptr_t refaudit_fail_call(const struct call *call);

void injection_returned(void);
void injection_note_exit_call(void);
