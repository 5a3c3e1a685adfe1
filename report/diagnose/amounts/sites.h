/*
 * Makes the findings that depend on how many handles a site held, not on single handles: hoard,
 * released-at-exit, and the leak of handles that a runtime freed for the program at exit.
 */
#pragma once

#include "read/recording.h"

void diagnose_sites(struct recording *recording);

/* Adds a finding about the site's handles. NULL if its stack cannot be read. */
struct finding *sites_add(struct recording *recording, enum finding_kind kind, struct tally *site,
                          uint64_t count);

/* Adds a site's trend, timeline and number of creates to a finding about its handles. */
void sites_add_usage(struct recording *recording, struct finding *finding, struct tally *site);

/* Whether the site has very many handles and is still growing, which no library does on purpose. */
bool sites_is_large_and_growing(const struct recording *recording, const struct tally *site);

/* Whether the site's handles are the memory of a library's pool, whose blocks refaudit tracks. */
bool sites_is_pools_own(const struct tally *site, const struct stack *stack);
