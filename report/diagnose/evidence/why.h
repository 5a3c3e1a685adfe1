/* Writes a leak's `why` line, which gives the evidence for blaming its site. */
#pragma once

#include "diagnose/blame.h"

/* Handles with one pattern and one site, as part of a finding. */
struct evidence {
    const struct call_pattern *pattern;
    uint64_t handles;
    const struct tally *site;
    const struct culprit *culprit;
    const struct stack *lead;   /* the culprit's stack, as factories_move_site returned it */
    uint64_t others_ended_well; /* handles that the factory gave to other callers */
};

/* Adds these handles to the finding's totals, and writes its `why` line again. */
void why_add(struct map_entry **totals, struct call_patterns *patterns, struct finding *finding,
             struct evidence evidence);
