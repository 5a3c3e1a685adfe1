/* What a real failure of a HIP call leaves behind, besides its status. */
#pragma once

#include "calls/call.h"

/* Not while recording, since it calls the runtime. */
void hip_failure_imitate(const struct call *call);
