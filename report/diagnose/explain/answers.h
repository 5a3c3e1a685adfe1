/* What the ledgers of a second run say of the handles that it followed, by their lives. */
#pragma once

#include "diagnose/lives.h"

struct answer {
    LIST(uint64_t)
    left_over;      /* a stack's key for each reference; none if the slots do not decide */
    bool is_strict; /* no other reading of the slots fits */
};

void answers_add(struct map_entry **answers, struct ledger_file *file);

/* NULL unless a followed handle had the same calls, equally often, as this life of another run. */
const struct answer *answers_find(struct map_entry **answers, struct recording *recording,
                                  const struct life *life);
