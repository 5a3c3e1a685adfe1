/*
 * Makes the findings over-release, use-after-release, late-release and early-release, from the
 * calls that the recorder caught as they were made.
 */
#pragma once

#include "read/recording.h"

void diagnose_misuse(struct recording *recording);
