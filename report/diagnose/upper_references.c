#include "diagnose/upper_references.h"

static bool is_held_from_above(struct recording *recording, const struct call_pattern *pattern)
{
    uint64_t taken = 0, given_back = 0;
    FOR_EACH(entry, pattern->entries) {
        const struct stack *stack = stack_resolve(recording, entry->stack);
        /* A release in an exit handler has no line of the user's, and so no upper_key. */
        if (stack && entry->role == ROLE_RELEASE && (stack->upper_key || stack->layers))
            given_back += entry->count;
        else if (stack && stack->upper_key)
            taken += entry->count;
    }
    return taken > given_back;
}

const struct blame *upper_references_correct(struct recording *recording,
                                             const struct call_pattern *pattern,
                                             const struct blame *blame)
{
    const struct pattern_entry *create = pattern->entries.items;
    const struct stack *created = stack_resolve(recording, create->stack);
    if (!created || !created->upper_key || !blame->culprits.count ||
        !is_held_from_above(recording, pattern))
        return blame;
    FOR_EACH(culprit, blame->culprits)
        if (culprit->stack->upper_key)
            return blame;

    struct blame *corrected = pool_allocate(1, sizeof *corrected);
    *corrected = *blame;
    corrected->culprits = (__typeof__(corrected->culprits)){0};
    corrected->suspects = (stack_list){0};
    APPEND(corrected->culprits,
           (struct culprit){.entry = create, .stack = created, .taken = 1, .unmatched = 1});
    FOR_EACH(suspect, blame->suspects)
        if ((*suspect)->key != created->key)
            APPEND(corrected->suspects, *suspect);
    /*
     * Blaming the create frees one release for another acquire, and the first culprit gets it. If
     * there were several culprits, that choice is a guess, so the first stays a suspect.
     */
    FOR_EACH(known, blame->culprits) {
        struct culprit culprit = *known;
        culprit.unmatched -= known == blame->culprits.items;
        if (culprit.unmatched)
            APPEND(corrected->culprits, culprit);
        else if (blame->culprits.count > 1)
            APPEND(corrected->suspects, culprit.stack);
    }
    corrected->confidence = corrected->suspects.count ? CONFIDENCE_UNSURE : CONFIDENCE_LIKELY;
    blame_recount_history(corrected);
    return corrected;
}
