#include "diagnose/blame.h"

#include "diagnose/evidence/cut_stacks.h"
#include "diagnose/evidence/other_handles.h"
#include "diagnose/matching.h"
#include "diagnose/reasons.h"

enum {
    MAX_PAIRS = 1 << 17,
    MAX_SUSPECTS = 3,
};

static void add_candidate(struct call_patterns *patterns, struct candidates *candidates,
                          const struct pattern_entry *entry, uint64_t count, bool is_missing)
{
    const struct stack *stack = stack_resolve(patterns->recording, entry->stack);
    candidate_list *side =
        entry->role == ROLE_RELEASE ? &candidates->releases : &candidates->acquires;
    if (stack)
        APPEND(*side, (struct candidate){entry, stack, call_patterns_totals(patterns, entry->stack),
                                         .count = count, .is_missing = is_missing});
}

static void absorb(struct candidate *candidate, const struct candidate *copy)
{
    struct pattern_entry *entry = pool_allocate(1, sizeof *entry);
    *entry = *candidate->entry;
    entry->count += copy->entry->count;
    entry->last = copy->entry->last > entry->last ? copy->entry->last : entry->last;
    *candidate = (struct candidate){entry, candidate->stack, candidate->totals,
                                    .count = candidate->count + copy->count,
                                    .is_missing = candidate->is_missing};
}

/*
 * An optimiser may copy one call to several addresses. Only the sum of their counts means anything,
 * so the copies are merged into one candidate.
 */
static void merge_copies(candidate_list *candidates)
{
    struct map_entry *places = NULL;
    size_t kept = 0;
    FOR_EACH(candidate, *candidates) {
        size_t *place = map_value(&places, candidate->stack->key + candidate->is_missing,
                                  candidate->totals->object.address, sizeof *place);
        if (*place) {
            absorb(&candidates->items[*place - 1], candidate);
        } else {
            candidates->items[kept] = *candidate;
            *place = ++kept;
        }
    }
    candidates->count = kept;
}

static uint64_t sum_counts(candidate_list candidates)
{
    uint64_t sum = 0;
    FOR_EACH(candidate, candidates)
        sum += candidate->count;
    return sum;
}

/*
 * If a handle with the same acquires ended well, its pattern shows which releases the leaked handle
 * lacks. This adds those as candidates.
 */
static void add_missing_releases(struct call_patterns *patterns, struct candidates *candidates,
                                 const struct call_pattern *match)
{
    struct map_entry *made = NULL;
    size_t real_count = candidates->releases.count;
    FOR_EACH(candidate, candidates->releases)
        *(uint64_t *)map_value(&made, candidate->entry->stack, 0, sizeof(uint64_t)) +=
            candidate->count;
    FOR_EACH(entry, match->entries) {
        uint64_t count = *(uint64_t *)map_value(&made, entry->stack, 0, sizeof count);
        if (entry->role == ROLE_RELEASE && entry->count > count)
            add_candidate(patterns, candidates, entry, entry->count - count, true);
    }
    /*
     * If the leaked handle had releases that the healthy one lacked, it took another path through
     * the code, so the added releases are dropped again.
     */
    if (sum_counts(candidates->releases) != sum_counts(candidates->acquires))
        candidates->releases.count = real_count;
}

static void pair_off(struct candidate *acquire, struct candidate *release)
{
    uint64_t count = acquire->count < release->count ? acquire->count : release->count;
    acquire->count -= count;
    release->count -= count;
}

static int compare_paths(const void *left_place, const void *right_place)
{
    const struct candidate *left = *(struct candidate *const *)left_place,
                           *right = *(struct candidate *const *)right_place;
    size_t shared = reasons_shared_callers(left->path, right->path);
    const struct frame *ours = left->path->frames[left->path->depth - 1 - shared],
                       *theirs = right->path->frames[right->path->depth - 1 - shared];
    int order = ours->line != theirs->line ? ORDER(ours->line, theirs->line)
                                           : ORDER(ours->offset, theirs->offset);
    return order ? order : ORDER(left->entry->first, right->entry->first);
}

static size_t count_open(candidate_list candidates)
{
    size_t count = 0;
    FOR_EACH(candidate, candidates)
        count += candidate->count > 0;
    return count;
}

static bool is_small(const struct candidates *candidates)
{
    return count_open(candidates->acquires) * count_open(candidates->releases) <= MAX_PAIRS;
}

/*
 * Used when there are too many pairs to rank them all. It takes out the surest pairs until the rest
 * is small enough: first those of one object, and then neighbours in the call tree, from the leaves
 * up. Returns false if it had to choose any pair by its place in the tree alone.
 */
static bool settle_in_bulk(struct candidates *candidates)
{
    LIST(struct candidate *) open = {0};
    size_t deepest = 0;
    FOR_EACH(release, candidates->releases) {
        if (release->same_object && !release->is_missing)
            pair_off((struct candidate *)release->same_object, release);
        if (!release->is_missing)
            APPEND(open, release);
    }
    FOR_EACH(acquire, candidates->acquires) {
        APPEND(open, acquire);
        deepest = acquire->path->depth > deepest ? acquire->path->depth : deepest;
    }
    SORT(open, compare_paths);
    bool is_sure = true;
    for (size_t depth = deepest; depth-- > 0 && !is_small(candidates);) {
        size_t kept = 0;
        FOR_EACH(item, open) {
            struct candidate *candidate = *item, *before;
            while (candidate->count && kept && (before = open.items[kept - 1]) &&
                   (before->entry->role == ROLE_RELEASE) !=
                       (candidate->entry->role == ROLE_RELEASE) &&
                   reasons_shared_callers(before->path, candidate->path) >= depth) {
                /* If this run of the function had another candidate, place alone decided. */
                is_sure &= kept < 2 || reasons_shared_callers(open.items[kept - 2]->path,
                                                              candidate->path) < depth;
                pair_off(before, candidate);
                kept -= !before->count;
            }
            if (candidate->count)
                open.items[kept++] = candidate;
        }
        open.count = kept;
    }
    return is_sure;
}

typedef LIST(struct candidate *) candidate_pointers;

static candidate_pointers open_ones(candidate_list candidates)
{
    candidate_pointers open = {0};
    FOR_EACH(candidate, candidates)
        if (candidate->count)
            APPEND(open, candidate);
    return open;
}

struct problem {
    struct candidates candidates;
    candidate_pointers rows;
    candidate_pointers made; /* the releases that happened */
    candidate_pointers missing;
    struct matching matching;
};

static const struct candidate *best_missing(struct problem *problem,
                                            const struct candidate *acquire, rank_value *rank)
{
    const struct candidate *best = NULL;
    *rank = 0;
    FOR_EACH(release, problem->missing) {
        rank_value its = reasons_rank(&problem->candidates, acquire, *release);
        if (!best || its > *rank)
            best = *release, *rank = its;
    }
    return best;
}

/*
 * Solves the pairing, with a row for each acquire and a column for each release. One more column
 * takes the references that stay unmatched, and is scored by the missing releases.
 */
static void pair_up(struct problem *problem, uint64_t surplus)
{
    size_t last = problem->made.count;
    struct matching matching = matching_new(problem->rows.count, last + 1);
    for (size_t column = 0; column < last; column++)
        matching.demand[column] = problem->made.items[column]->count;
    matching.demand[last] = surplus;
    for (size_t row = 0; row < problem->rows.count; row++) {
        const struct candidate *acquire = problem->rows.items[row];
        rank_value *scores = &matching.score[row * (last + 1)];
        matching.supply[row] = acquire->count;
        for (size_t column = 0; column < last; column++)
            scores[column] =
                reasons_rank(&problem->candidates, acquire, problem->made.items[column]);
        best_missing(problem, acquire, &scores[last]);
    }
    matching_solve(&matching);
    problem->matching = matching;
}

static uint64_t flow(const struct problem *problem, size_t row, size_t column)
{
    return problem->matching.flow[row * (problem->made.count + 1) + column];
}

static bool has_key(stack_list stacks, const struct stack *stack)
{
    FOR_EACH(known, stacks)
        if ((*known)->key == stack->key)
            return true;
    return false;
}

static void add_culprit(struct blame *blame, struct problem *problem, size_t row,
                        struct map_entry **by_key)
{
    const struct candidate *acquire = problem->rows.items[row];
    /* An unrolled loop gives one line several stacks. */
    size_t *place = map_value(by_key, acquire->stack->key, 0, sizeof *place);
    if (!*place) {
        APPEND(blame->culprits, (struct culprit){acquire->entry, .stack = acquire->stack});
        *place = blame->culprits.count;
    }
    struct culprit *culprit = &blame->culprits.items[*place - 1];
    culprit->unmatched += flow(problem, row, problem->made.count);
    culprit->taken += acquire->entry->count;
    culprit->is_stray = acquire->is_stray;
    rank_value rank;
    const struct candidate *usual = best_missing(problem, acquire, &rank);
    culprit->usual_release = usual ? usual->stack : culprit->usual_release;
    culprit->is_released_on_match |= usual != NULL;
    for (size_t column = 0; column < problem->made.count; column++) {
        bool may_be_usual = !usual || usual->stack->key == problem->made.items[column]->stack->key;
        if (may_be_usual && flow(problem, row, column) > culprit->released_here) {
            culprit->released_here = flow(problem, row, column);
            culprit->usual_release = problem->made.items[column]->stack;
        }
    }
    for (size_t i = 0; acquire->stack->wrapped_by && i < problem->candidates.acquires.count; i++) {
        const struct candidate *other = &problem->candidates.acquires.items[i];
        culprit->others_are_destroyed |= other->stack->wrapped_by && other->has_same_object;
    }
}

/* Whether every chosen pair is plain (see reasons_is_plain), whichever acquire is left over. */
static bool are_all_pairs_plain(struct problem *problem)
{
    size_t last = problem->made.count;
    candidate_pointers left_over = {0};
    for (size_t row = 0; row < problem->rows.count; row++)
        if (flow(problem, row, last))
            APPEND(left_over, problem->rows.items[row]);
    for (size_t row = 0; row < problem->rows.count; row++)
        for (size_t column = 0; column < last; column++)
            for (size_t i = 0; flow(problem, row, column) && i < left_over.count; i++)
                if (!reasons_is_plain(&problem->candidates, problem->rows.items[row],
                                      problem->made.items[column], left_over.items[i]))
                    return false;
    return true;
}

/*
 * Lists the acquires that are not cleared. An acquire is cleared if blaming it instead would go
 * against a strong reason, or would break up a pair where all pairs are plain.
 */
static void add_suspects(struct blame *blame, struct problem *problem, struct map_entry **culprits)
{
    enum reason weakest =
        are_all_pairs_plain(problem) ? REASON_SIDE_BY_SIDE : FIRST_WEAK_REASON - 1;
    rank_value *regret = problem->matching.regret, cleared = reasons_unit(weakest) / 2;
    for (size_t row = 0; row < problem->rows.count; row++)
        regret[row] = flow(problem, row, problem->made.count) ? 0 : regret[row];
    while (blame->suspects.count < MAX_SUSPECTS) {
        size_t best = 0;
        for (size_t row = 1; row < problem->rows.count; row++)
            best = regret[row] < regret[best] ? row : best;
        if (!problem->rows.count || regret[best] >= cleared)
            return;
        regret[best] = cleared;
        const struct stack *stack = problem->rows.items[best]->stack;
        if (!*map_slot(culprits, stack->key, 0) && !has_key(blame->suspects, stack))
            APPEND(blame->suspects, stack);
    }
}

/*
 * If several culprits each had some of their references released, the releases may as well have
 * gone to one of them, so none is sure.
 */
static void add_split_culprits(struct blame *blame)
{
    bool is_split = blame->culprits.count > 1;
    FOR_EACH(culprit, blame->culprits)
        is_split &= culprit->taken > culprit->unmatched;
    FOR_EACH(culprit, blame->culprits)
        if (is_split && blame->suspects.count < MAX_SUSPECTS)
            APPEND(blame->suspects, culprit->stack);
}

static void write_history(struct blame *blame, struct call_patterns *patterns,
                          const struct call_pattern *pattern, struct map_entry **culprits)
{
    struct map_entry *steps = NULL;
    FOR_EACH(entry, pattern->entries) {
        const struct stack *stack = stack_resolve(patterns->recording, entry->stack);
        size_t *place = stack ? map_value(&steps, stack->key, entry->role, sizeof *place) : NULL;
        if (place && !*place) {
            const size_t *culprit =
                entry->role == ROLE_RELEASE ? NULL : *map_slot(culprits, stack->key, 0);
            APPEND(blame->history,
                   (struct step){entry->role, stack, 0,
                                 culprit ? blame->culprits.items[*culprit - 1].unmatched : 0});
            *place = blame->history.count;
            if (entry->role != ROLE_RELEASE)
                APPEND(blame->acquires, stack);
        }
        if (place)
            blame->history.items[*place - 1].count += entry->count;
    }
    if (pattern->entries.count == 1)
        blame->history.count = 0;
}

/* Sets up the pairing. Returns false if some pairs had to be chosen by place alone. */
static bool set_up_pairing(struct problem *problem, struct call_patterns *patterns,
                           const struct call_pattern *pattern, struct blame *blame)
{
    struct candidates *candidates = &problem->candidates;
    FOR_EACH(entry, pattern->entries)
        add_candidate(patterns, candidates, entry, entry->count, false);
    /*
     * The releases can seem to balance the acquires, since counts wrap around and a running process
     * changes its ledger while it is read. They are then ignored.
     */
    if (sum_counts(candidates->releases) >= sum_counts(candidates->acquires))
        candidates->releases.count = 0;
    const struct call_pattern *match =
        call_patterns_balanced_match(patterns, pattern, &blame->has_one_balanced_pattern);
    if (match)
        add_missing_releases(patterns, candidates, match);
    merge_copies(&candidates->acquires);
    merge_copies(&candidates->releases);
    cut_stacks_align(candidates);
    reasons_prepare(candidates);
    other_handles_judge(candidates);
    bool is_sure = is_small(candidates) || settle_in_bulk(candidates);
    problem->rows = open_ones(candidates->acquires);
    FOR_EACH(release, candidates->releases) {
        candidate_pointers *side = release->is_missing ? &problem->missing : &problem->made;
        if (release->count)
            APPEND(*side, release);
    }
    return is_sure;
}

const struct blame *blame_pattern(struct call_patterns *patterns,
                                  const struct call_pattern *pattern)
{
    struct blame *blame = pool_allocate(1, sizeof *blame);
    struct problem problem = {.candidates = {.patterns = patterns, .pattern = pattern}};
    bool is_sure = set_up_pairing(&problem, patterns, pattern, blame);
    uint64_t surplus = sum_counts(problem.candidates.acquires);
    FOR_EACH(release, problem.made)
        surplus -= (*release)->count;
    pair_up(&problem, surplus);

    struct map_entry *culprits = NULL;
    for (size_t row = 0; row < problem.rows.count; row++)
        if (flow(&problem, row, problem.made.count))
            add_culprit(blame, &problem, row, &culprits);
    add_suspects(blame, &problem, &culprits);
    matching_free(&problem.matching);
    if (problem.rows.count > 1) {
        problem.candidates.is_second_pairing = true;
        pair_up(&problem, surplus);
        add_suspects(blame, &problem, &culprits);
        matching_free(&problem.matching);
    }
    add_split_culprits(blame);
    write_history(blame, patterns, pattern, &culprits);
    blame->confidence = blame->suspects.count || !is_sure ? CONFIDENCE_UNSURE
                        : blame->acquires.count > 1       ? CONFIDENCE_LIKELY
                                                          : CONFIDENCE_CERTAIN;
    return blame;
}

static bool has_rival_from_others(struct call_patterns *patterns,
                                  const struct call_pattern *pattern)
{
    if (!pattern->blame || pattern->blame->acquires.count < 2 ||
        pattern->blame->has_surviving_owner)
        return false;
    FOR_EACH(acquire, pattern->blame->acquires)
        if (other_handles_blame(patterns, pattern, *acquire))
            return true;
    return false;
}

void blame_compare_patterns(struct call_patterns *patterns)
{
    FOR_EACH(pattern, patterns->all)
        if ((*pattern)->blame)
            FOR_EACH(culprit, (*pattern)->blame->culprits)
                other_handles_note_culprit(patterns, *pattern, culprit->stack);
    FOR_EACH(pattern, patterns->all)
        if (has_rival_from_others(patterns, *pattern))
            (*pattern)->blame = blame_pattern(patterns, *pattern);
}

void blame_recount_history(struct blame *blame)
{
    history steps = {0};
    FOR_EACH(known, blame->history) {
        struct step step = *known;
        step.unmatched = 0;
        FOR_EACH(culprit, blame->culprits)
            if (step.role != ROLE_RELEASE && culprit->stack->key == step.stack->key)
                step.unmatched = culprit->unmatched;
        APPEND(steps, step);
    }
    blame->history = steps;
}
