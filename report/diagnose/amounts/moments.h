/* Works out which lines held how much at one moment: when memory peaked, or a call was refused. */
#pragma once

#include "model/options.h"
#include "read/recording.h"

/* What one site held at that moment. */
struct site_share {
    struct tally *site;
    uint64_t count;
    uint64_t bytes;
};

typedef LIST(struct site_share) site_shares;

/*
 * Makes a moment that lists the sites with the most bytes and those with the most handles. A site
 * is marked as growing if its count was still rising at the point that `activity` gives.
 */
struct moment *moments_describe(struct recording *recording, site_shares shares,
                                struct ledger_activity activity);

/* These return NULL if nothing with a size was ever held, and for older ledgers. */
struct moment *moments_at_process_peak(struct recording *recording);
struct moment *moments_at_type_peak(struct recording *recording, const struct tally *type);

/* Gives the report its peak if this process has the highest so far, and adds the opaque pools. */
void moments_add_to_report(struct recording *recording, const struct options *options);

/*
 * Whether some output shows who held the memory. Resolving stacks to names can take long, and the
 * one line that a clean run prints needs none.
 */
bool moments_wants_names(const struct options *options);
