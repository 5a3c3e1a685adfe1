/* Makes the findings leak, live and kept, for handles still owned when the ledger ended. */
#pragma once

#include "model/options.h"
#include "read/recording.h"

/* This also counts each site's live handles, so it must run before anything that reads those. */
void diagnose_held(struct recording *recording, const struct options *options);
