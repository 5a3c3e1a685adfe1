#include "diagnose/evidence/other_handles.h"

enum {
    MOST_LIVES_COMPARED = 64
};

/* Counts the parties that no healthy handle had, by their books. */
static uint64_t *count_with_books(struct map_entry **counts, const struct party *party,
                                  bool are_releases)
{
    return map_value(counts, party->books->of_all, are_releases, sizeof(uint64_t));
}

/*
 * Marks the retains that set this handle apart from those that ended well. A rare path may also
 * have a retain and a release of its own; those two have equal books, and cancel out. If a release
 * is left that no healthy handle had, it may belong to any of the retains, so none is marked.
 */
static void find_strays(struct parties *parties)
{
    struct map_entry *counts = NULL;
    uint64_t surplus = 0, strays = 0;
    bool has_healthy = false;
    FOR_EACH(acquire, parties->acquires) {
        surplus += acquire->count;
        has_healthy |= acquire->books->balanced_life_count > 0;
        *count_with_books(&counts, acquire, false) += !acquire->books->balanced_life_count;
    }
    FOR_EACH(release, parties->releases) {
        surplus -= release->count;
        if (release->books->balanced_life_count || release->same_object)
            continue;
        if (++*count_with_books(&counts, release, true) >
            *count_with_books(&counts, release, false))
            return;
    }
    FOR_EACH(acquire, parties->acquires) {
        acquire->is_stray = has_healthy && acquire->act->role == ROLE_RETAIN &&
                            !acquire->books->balanced_life_count && !acquire->has_same_object &&
                            !*count_with_books(&counts, acquire, true);
        strays += acquire->is_stray ? acquire->count : 0;
    }
    /* With more of them than references left, some were released after all. */
    FOR_EACH(acquire, parties->acquires)
        acquire->is_stray &= strays <= surplus;
}

/* An optimiser copies calls, so they are counted by how their stacks read. */
static uint64_t *count_of(struct map_entry **counts, struct lives *lives, const struct act *act)
{
    const struct stack *stack = stack_resolve(lives->recording, act->stack);
    return map_value(counts, stack ? stack->key : 0, 0, sizeof(uint64_t));
}

static struct map_entry **counts_in(struct lives *lives, const struct life *life)
{
    struct map_entry **counts =
        (struct map_entry **)map_slot(&lives->call_counts, (uintptr_t)life, 0);
    if (!*counts)
        FOR_EACH(act, life->acts)
            *count_of(counts, lives, act) += act->count;
    return counts;
}

/* How many calls the part has, or 0 if the whole lacks one of them. */
static uint64_t calls_within(struct lives *lives, const struct life *part, const struct life *whole)
{
    uint64_t calls = 0;
    FOR_EACH(act, part->acts) {
        if (*count_of(counts_in(lives, part), lives, act) >
            *count_of(counts_in(lives, whole), lives, act))
            return 0;
        calls += act->count;
    }
    return calls;
}

/* Takes the longest life that ended well and all of whose calls this one made too. */
static void find_healthy_part(struct parties *parties)
{
    struct lives *lives = parties->lives;
    const life_list *healthy = lives_balanced_of_site(lives, parties->life);
    const struct life *longest = NULL;
    uint64_t most_calls = 0;
    for (size_t i = 0; i < healthy->count && i < MOST_LIVES_COMPARED; i++) {
        uint64_t calls = calls_within(lives, healthy->items[i], parties->life);
        if (calls > most_calls)
            longest = healthy->items[i], most_calls = calls;
    }
    parties->has_healthy_part = longest;
    FOR_EACH(acquire, parties->acquires)
        acquire->is_accounted_for = longest && *count_of(counts_in(lives, longest), lives,
                                                         acquire->act) == acquire->act->count;
}

/* For one life, or with NULL for all. */
static uint64_t *handles_blamed_on(struct lives *lives, const struct stack *acquire,
                                   const struct life *life)
{
    return map_value(&lives->blamed, acquire->key, (uintptr_t)life, sizeof(uint64_t));
}

void other_handles_note_culprit(struct lives *lives, const struct life *life,
                                const struct stack *acquire)
{
    *handles_blamed_on(lives, acquire, NULL) += life->handles;
    *handles_blamed_on(lives, acquire, life) += life->handles;
}

static uint64_t blamed_elsewhere(struct lives *lives, const struct life *life,
                                 const struct stack *acquire)
{
    return lives->blamed
               ? *handles_blamed_on(lives, acquire, NULL) - *handles_blamed_on(lives, acquire, life)
               : 0;
}

bool other_handles_blame(struct lives *lives, const struct life *life, const struct stack *acquire)
{
    return blamed_elsewhere(lives, life, acquire) >= life->handles;
}

static void find_culprit_of_others(struct parties *parties)
{
    struct party *best = NULL;
    uint64_t most = 0;
    FOR_EACH(acquire, parties->acquires) {
        uint64_t count = blamed_elsewhere(parties->lives, parties->life, acquire->stack);
        if (count > most)
            best = acquire, most = count;
    }
    if (best)
        best->leaks_elsewhere = other_handles_blame(parties->lives, parties->life, best->stack);
}

void other_handles_judge(struct parties *parties)
{
    find_strays(parties);
    find_healthy_part(parties);
    find_culprit_of_others(parties);
}
