#include "diagnose/evidence/other_handles.h"

enum {
    MOST_PATTERNS_COMPARED = 64
};

/*
 * Returns the counter of acquires, or of releases, that have the same totals as this candidate. It
 * counts only those that no healthy handle had.
 */
static uint64_t *count_with_totals(struct map_entry **counts, const struct candidate *candidate,
                                   bool are_releases)
{
    return map_value(counts, candidate->totals->of_all, are_releases, sizeof(uint64_t));
}

/*
 * Marks the retains that set this handle apart from those that ended well. A rare path may also
 * have a retain and a release of its own; those two have equal totals, and cancel out. If a release
 * is left that no healthy handle had, it may belong to any of the retains, so none is marked.
 */
static void find_strays(struct candidates *candidates)
{
    struct map_entry *counts = NULL;
    uint64_t surplus = 0, strays = 0;
    bool has_healthy = false;
    FOR_EACH(acquire, candidates->acquires) {
        surplus += acquire->count;
        has_healthy |= acquire->totals->balanced_pattern_count > 0;
        *count_with_totals(&counts, acquire, false) += !acquire->totals->balanced_pattern_count;
    }
    FOR_EACH(release, candidates->releases) {
        surplus -= release->count;
        if (release->totals->balanced_pattern_count || release->same_object)
            continue;
        if (++*count_with_totals(&counts, release, true) >
            *count_with_totals(&counts, release, false))
            return;
    }
    FOR_EACH(acquire, candidates->acquires) {
        acquire->is_stray = has_healthy && acquire->entry->role == ROLE_RETAIN &&
                            !acquire->totals->balanced_pattern_count && !acquire->has_same_object &&
                            !*count_with_totals(&counts, acquire, true);
        strays += acquire->is_stray ? acquire->count : 0;
    }
    /* If strays outnumber the leaked references, some were released after all, so unmark all. */
    FOR_EACH(acquire, candidates->acquires)
        acquire->is_stray &= strays <= surplus;
}

/* An optimiser may copy a call, so stacks with the same lines share one count. */
static uint64_t *count_of(struct map_entry **counts, struct call_patterns *patterns,
                          const struct pattern_entry *entry)
{
    const struct stack *stack = stack_resolve(patterns->recording, entry->stack);
    return map_value(counts, stack ? stack->key : 0, 0, sizeof(uint64_t));
}

static struct map_entry **counts_in(struct call_patterns *patterns,
                                    const struct call_pattern *pattern)
{
    struct map_entry **counts =
        (struct map_entry **)map_slot(&patterns->call_counts, (uintptr_t)pattern, 0);
    if (!*counts)
        FOR_EACH(entry, pattern->entries)
            *count_of(counts, patterns, entry) += entry->count;
    return counts;
}

/* Returns how many calls `part` has, or 0 unless `whole` made all of them too. */
static uint64_t calls_within(struct call_patterns *patterns, const struct call_pattern *part,
                             const struct call_pattern *whole)
{
    uint64_t calls = 0;
    FOR_EACH(entry, part->entries) {
        if (*count_of(counts_in(patterns, part), patterns, entry) >
            *count_of(counts_in(patterns, whole), patterns, entry))
            return 0;
        calls += entry->count;
    }
    return calls;
}

/*
 * Finds the longest healthy pattern whose calls the leaked one all made too. The acquires of that
 * pattern are accounted for.
 */
static void find_healthy_part(struct candidates *candidates)
{
    struct call_patterns *patterns = candidates->patterns;
    const pattern_list *healthy = call_patterns_balanced_of_site(patterns, candidates->pattern);
    const struct call_pattern *longest = NULL;
    uint64_t most_calls = 0;
    for (size_t i = 0; i < healthy->count && i < MOST_PATTERNS_COMPARED; i++) {
        uint64_t calls = calls_within(patterns, healthy->items[i], candidates->pattern);
        if (calls > most_calls)
            longest = healthy->items[i], most_calls = calls;
    }
    candidates->has_healthy_part = longest;
    FOR_EACH(acquire, candidates->acquires)
        acquire->is_accounted_for = longest && *count_of(counts_in(patterns, longest), patterns,
                                                         acquire->entry) == acquire->entry->count;
}

/* Counts the handles of one pattern, or of all patterns if that is NULL. */
static uint64_t *handles_blamed_on(struct call_patterns *patterns, const struct stack *acquire,
                                   const struct call_pattern *pattern)
{
    return map_value(&patterns->blamed, acquire->key, (uintptr_t)pattern, sizeof(uint64_t));
}

void other_handles_note_culprit(struct call_patterns *patterns, const struct call_pattern *pattern,
                                const struct stack *acquire)
{
    *handles_blamed_on(patterns, acquire, NULL) += pattern->handles;
    *handles_blamed_on(patterns, acquire, pattern) += pattern->handles;
}

static uint64_t blamed_elsewhere(struct call_patterns *patterns, const struct call_pattern *pattern,
                                 const struct stack *acquire)
{
    return patterns->blamed ? *handles_blamed_on(patterns, acquire, NULL) -
                                  *handles_blamed_on(patterns, acquire, pattern)
                            : 0;
}

bool other_handles_blame(struct call_patterns *patterns, const struct call_pattern *pattern,
                         const struct stack *acquire)
{
    return blamed_elsewhere(patterns, pattern, acquire) >= pattern->handles;
}

static void find_culprit_of_others(struct candidates *candidates)
{
    struct candidate *best = NULL;
    uint64_t most = 0;
    FOR_EACH(acquire, candidates->acquires) {
        uint64_t count =
            blamed_elsewhere(candidates->patterns, candidates->pattern, acquire->stack);
        if (count > most)
            best = acquire, most = count;
    }
    if (best)
        best->leaks_elsewhere =
            other_handles_blame(candidates->patterns, candidates->pattern, best->stack);
}

void other_handles_judge(struct candidates *candidates)
{
    find_strays(candidates);
    find_healthy_part(candidates);
    find_culprit_of_others(candidates);
}
