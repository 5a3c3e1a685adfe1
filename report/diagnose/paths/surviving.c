#include "diagnose/paths/surviving.h"

/*
 * Returns the one acquire that a surviving owner made, or NULL. The ledger has only the object that
 * made each stack's first call, and that address may have been reused since. So the match counts
 * only for a stack that has no part in any handle that ended well.
 */
static const struct pattern_entry *only_filler(struct call_patterns *patterns,
                                               const struct call_pattern *pattern,
                                               struct map_entry **owners)
{
    const struct pattern_entry *filler = NULL;
    FOR_EACH(entry, pattern->entries) {
        if (entry->role != ROLE_CREATE && entry->role != ROLE_RETAIN)
            continue;
        const struct stack_totals *totals = call_patterns_totals(patterns, entry->stack);
        if (!totals->object.address || !*map_slot(owners, totals->object.address, 0))
            continue;
        if (filler || totals->of_balanced)
            return NULL;
        filler = entry;
    }
    return filler;
}

const struct blame *surviving_owners_blame(struct call_patterns *patterns,
                                           const struct call_pattern *pattern, sample_list samples)
{
    const struct blame *guess = pattern->blame;
    if (guess->confidence != CONFIDENCE_UNSURE || pattern->references != 1)
        return guess;
    struct map_entry *owners = NULL;
    FOR_EACH(sample, samples) {
        struct owner_place place = paths_owner_of(patterns->recording, *sample);
        *map_slot(&owners, place.slot, 0) = *map_slot(&owners, place.object, 0) = patterns;
    }
    const struct pattern_entry *filler = only_filler(patterns, pattern, &owners);
    const struct stack *stack = filler ? stack_resolve(patterns->recording, filler->stack) : NULL;
    if (!stack)
        return guess;
    struct blame *blame = pool_allocate(1, sizeof *blame);
    *blame = (struct blame){.acquires = guess->acquires,
                            .history = guess->history,
                            .confidence = CONFIDENCE_LIKELY,
                            .has_surviving_owner = true};
    APPEND(blame->culprits,
           (struct culprit){filler, stack, .unmatched = 1, .taken = filler->count});
    blame_recount_history(blame);
    return blame;
}
