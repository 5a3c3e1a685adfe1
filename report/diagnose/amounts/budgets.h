/* Makes the finding `limit`: a process held more handles, or more bytes, than --max-live allows. */
#pragma once

#include "model/options.h"
#include "read/recording.h"

void diagnose_budgets(struct recording *recording, const struct options *options);
