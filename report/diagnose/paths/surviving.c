#include "diagnose/paths/surviving.h"

/*
 * Only the object of each stack's first call is known. Its address may have been used again since,
 * so it counts only for a stack that has no part in any handle that ended well.
 */
static const struct act *only_filler(struct lives *lives, const struct life *life,
                                     struct map_entry **owners)
{
    const struct act *filler = NULL;
    FOR_EACH(act, life->acts) {
        if (act->role != ROLE_CREATE && act->role != ROLE_RETAIN)
            continue;
        const struct books *books = lives_books(lives, act->stack);
        if (!books->object.address || !*map_slot(owners, books->object.address, 0))
            continue;
        if (filler || books->of_balanced)
            return NULL;
        filler = act;
    }
    return filler;
}

const struct blame *surviving_owners_blame(struct lives *lives, const struct life *life,
                                           sample_list samples)
{
    const struct blame *guess = life->blame;
    if (guess->confidence != CONFIDENCE_UNSURE || life->references != 1)
        return guess;
    struct map_entry *owners = NULL;
    FOR_EACH(sample, samples) {
        struct owner_place place = paths_owner_of(lives->recording, *sample);
        *map_slot(&owners, place.slot, 0) = *map_slot(&owners, place.object, 0) = lives;
    }
    const struct act *filler = only_filler(lives, life, &owners);
    const struct stack *stack = filler ? stack_resolve(lives->recording, filler->stack) : NULL;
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
