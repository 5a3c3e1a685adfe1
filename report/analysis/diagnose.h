/* Adds what one ledger shows to the report. Each finding kind has its own file. */
#pragma once

#include "options.h"
#include "recording.h"

void diagnose(struct report *report, struct ledger_file *file, const struct options *options);

/* leak and live. Runs first, since it counts each site's live handles. */
void diagnose_held(struct recording *recording, const struct options *options);

/* hoard, released-at-exit and limit. */
void diagnose_sites(struct recording *recording, const struct options *options);

/* over-release, use-after-release, late-release and early-release. */
void diagnose_misuse(struct recording *recording);

/* Adds a site's history to a finding about its handles. */
void diagnose_add_site(struct recording *recording, struct finding *finding, struct tally *site);
