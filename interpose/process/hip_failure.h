/* Imitates the side effects of a real failure of a HIP call, for a failure that was injected. */
#pragma once

#include "calls/call.h"

/* This calls the HIP runtime, so the thread must not be recording. */
void hip_failure_imitate(const struct call *call);
