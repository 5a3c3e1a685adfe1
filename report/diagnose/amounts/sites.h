/* hoard and released-at-exit: how many handles a site held, whatever became of them. */
#pragma once

#include "read/recording.h"

void diagnose_sites(struct recording *recording);

/* Adds a finding about the site's handles. NULL if its stack cannot be read. */
struct finding *sites_add(struct recording *recording, enum finding_kind kind, struct tally *site,
                          uint64_t count);

/* Adds a site's history to a finding about its handles. */
void diagnose_add_site(struct recording *recording, struct finding *finding, struct tally *site);

/* No library keeps that on purpose. */
bool sites_is_large_and_growing(const struct recording *recording, const struct tally *site);

/* A library's allocator has made these, and hands out blocks of them that are followed. */
bool sites_is_pools_own(const struct tally *site, const struct stack *stack);
