/* over-release, use-after-release, late-release and early-release: calls caught in the act. */
#pragma once

#include "read/recording.h"

void diagnose_misuse(struct recording *recording);
