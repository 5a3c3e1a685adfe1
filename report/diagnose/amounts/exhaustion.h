/* Makes the finding `exhaustion`: a call was refused for lack of memory or resources. */
#pragma once

#include "read/recording.h"

void diagnose_exhaustion(struct recording *recording);
