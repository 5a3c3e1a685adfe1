/* What the ledgers of a second run say of the handles that it followed, by their patterns. */
#pragma once

#include "diagnose/blame.h"

struct answer {
    bool was_followed; /* a handle had the same calls, equally often, as the pattern */
    LIST(uint64_t)
    left_over;             /* a stack's key for each reference; none if the slots do not decide */
    LIST(uint64_t) rivals; /* what other handles, or less trust in the first run, leave over too */
    bool is_strict;        /* no other reading of the slots fits */
};

void answers_add(struct map_entry **handles, struct ledger_file *file);

/* For a pattern of the first run, and its blame there. */
struct answer answers_find(struct map_entry **handles, struct recording *recording,
                           const struct call_pattern *pattern, const struct blame *first_run);
