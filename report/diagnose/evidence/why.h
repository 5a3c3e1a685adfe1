/* The sentence that gives the evidence for a leak's site. */
#pragma once

#include "diagnose/blame.h"

/* Handles with one pattern and one site, as part of a finding. */
struct evidence {
    const struct call_pattern *pattern;
    uint64_t handles;
    const struct tally *site;
    const struct culprit *culprit;
    const struct stack *lead; /* the culprit's stack, or that with its site at a helper's caller */
    uint64_t others_ended_well; /* of the handles that this helper gave to other callers */
};

/* Adds these handles to the finding's totals, and words its reason anew. */
void why_add(struct map_entry **totals, struct call_patterns *patterns, struct finding *finding,
             struct evidence evidence);
