/* Gives findings the paths by which their handles are held, from the searches in the ledger. */
#pragma once

#include "diagnose/paths/routes.h"

/* A sample is a handle that a search followed. If there were very many, each stands for several. */
typedef LIST(const struct ledger_node *) sample_list;

/* The handle as the latest search saw it, or NULL if that has no path for it. */
const struct ledger_node *paths_sample_of(struct recording *recording,
                                          const struct ledger_handle *handle);

/*
 * Adds the paths of these samples, which must come from the latest search. Returns the holder of
 * most of them. Its state is HOLDER_LOST if the slots that the search found are all stale.
 */
struct holder paths_add_samples(struct recording *recording, struct finding *finding,
                                sample_list samples);

struct owner_place paths_owner_of(struct recording *recording, const struct ledger_node *sample);

/* Adds the paths of a site's handles, from the search that saw most of them. */
void paths_add_site(struct recording *recording, struct finding *finding, const struct tally *site);

/* Does paths_add_site for each site on the line that finding_leading_holder picks. */
void paths_add_leading_line(struct recording *recording, struct finding *finding);

/* Whether the handle has so many more references than slots that some must have leaked. */
bool paths_lack_slots(struct recording *recording, const struct ledger_handle *handle);
