/* hoard, released-at-exit and limit: how many handles a site held, whatever became of them. */
#pragma once

#include "model/options.h"
#include "read/recording.h"

void diagnose_sites(struct recording *recording, const struct options *options);

/* Adds a site's history to a finding about its handles. */
void diagnose_add_site(struct recording *recording, struct finding *finding, struct tally *site);

/* No library keeps that on purpose. */
bool sites_is_large_and_growing(const struct recording *recording, const struct tally *site);
