/* leak and live: handles that the program still owned when its ledger ended. */
#pragma once

#include "model/options.h"
#include "read/recording.h"

/* Runs first, since it counts each site's live handles. */
void diagnose_held(struct recording *recording, const struct options *options);
