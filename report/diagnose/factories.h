/*
 * Moves a leak's site out of a factory, which is a helper that creates handles for several callers.
 * If most of its handles end well, the fault lies with the caller whose handles do not.
 */
#pragma once

#include "diagnose/call_patterns.h"

struct factories {
    struct map_entry *by_way_out;
    struct map_entry *leads;
};

/* Call this only after the balanced patterns are added and each site's live handles are counted. */
struct factories factories_find(struct call_patterns *patterns);

/*
 * Returns the stack with its site moved to the first caller whose handles mostly did not end well,
 * or else unchanged. *ended_well is how many of the factory's handles did end well.
 */
const struct stack *factories_move_site(struct factories *factories, const struct stack *stack,
                                        uint64_t *ended_well);
