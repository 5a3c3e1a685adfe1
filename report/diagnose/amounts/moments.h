/* Who held what at one moment: when memory peaked, or when a call was refused. */
#pragma once

#include "model/options.h"
#include "read/recording.h"

struct site_share {
    struct tally *site;
    uint64_t count;
    uint64_t bytes;
};

typedef LIST(struct site_share) site_shares;

/* Names the largest, by bytes and by count. A site grows if it is rising at the given activity. */
struct moment *moments_describe(struct recording *recording, site_shares shares,
                                struct ledger_activity activity);

/* These are NULL where nothing with a size was ever held, and for older ledgers. */
struct moment *moments_at_process_peak(struct recording *recording);
struct moment *moments_at_type_peak(struct recording *recording, const struct tally *type);

/* Gives the report its peak if this process has the highest so far, and adds the opaque pools. */
void moments_add_to_report(struct recording *recording, const struct options *options);

/* A clean run's one line does not need any names, which can take long to find. */
bool moments_wants_names(const struct options *options);
