/* Finds a library that ran without the API beneath it, through which its handles are checked. */
#pragma once

#include "model/options.h"
#include "read/recording.h"

void diagnose_bypassed(struct recording *recording, const struct options *options);
