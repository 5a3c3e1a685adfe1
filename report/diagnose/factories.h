/* A helper whose handles mostly end well is not the culprit: the caller whose handles do not is. */
#pragma once

#include "diagnose/call_patterns.h"

struct factories {
    struct map_entry *by_way_out;
    struct map_entry *leads;
};

/* Needs the balanced patterns, and each site's count of live handles. */
struct factories factories_find(struct call_patterns *patterns);

/* The same stack, with its site where it parts from the healthy ones. *ended_well is their count.
 */
const struct stack *factories_lead(struct factories *factories, const struct stack *stack,
                                   uint64_t *ended_well);
