#include "diagnose/reasons.h"

#include "base/text.h"
#include "common/option_table.h"
#include "symbols/code/outline.h"

enum {
    DEEPEST_RUN = 2 * MAX_STACK_DEPTH - 1, /* inlined calls add frames to those recorded */
    FRAMES_COMPARED = 3,
    RECENCY_STEPS = 16,
    /* Spaces the digits out, so that weak reasons on a few pairs cannot outweigh a strong one. */
    HEADROOM = 4,
};

rank_value reasons_unit(enum reason reason)
{
    static const unsigned steps[REASONS] = {[REASON_POSSIBLE] = 2,
                                            [REASON_ON_HEALTHY] = 3,
                                            [REASON_SOUND_ELSEWHERE] = 2,
                                            [REASON_HANDED_OVER] = HAND_OVER_FRAMES + 1,
                                            [REASON_OBJECT] = 4,
                                            [REASON_TOTALS] = 3,
                                            [REASON_SAME_RUN] = DEEPEST_RUN + 1,
                                            [REASON_OWN_FRAME] = 2,
                                            [REASON_COUNT] = 2,
                                            [REASON_SIDE_BY_SIDE] = FRAMES_COMPARED + 1,
                                            [REASON_MAKER_SETTLES] = 2,
                                            [REASON_SAME_DEPTH] = 2,
                                            [REASON_RECENT] = RECENCY_STEPS};
    rank_value unit = 1;
    for (unsigned weaker = reason + 1; weaker < REASONS; weaker++)
        unit *= steps[weaker] * HEADROOM;
    return unit;
}

size_t reasons_shared_callers(const struct stack *left, const struct stack *right)
{
    size_t shared = 0;
    while (shared + 1 < left->depth && shared + 1 < right->depth &&
           left->frames[left->depth - 1 - shared]->place ==
               right->frames[right->depth - 1 - shared]->place)
        shared++;
    return shared;
}

static int compare_by_object(const void *left_place, const void *right_place)
{
    struct acting_object left = (*(struct candidate *const *)left_place)->totals->object,
                         right = (*(struct candidate *const *)right_place)->totals->object;
    return left.address != right.address ? ORDER(left.address, right.address)
                                         : ORDER(left.order, right.order);
}

/*
 * Links each release to an acquire that the same object made. Addresses are reused, so it takes the
 * latest unpaired acquire at that object's address.
 */
static void link_objects(struct candidates *candidates)
{
    LIST(struct candidate *) known = {0};
    FOR_EACH(candidate, candidates->acquires)
        if (candidate->totals->object.address)
            APPEND(known, candidate);
    FOR_EACH(candidate, candidates->releases)
        if (candidate->totals->object.address)
            APPEND(known, candidate);
    SORT(known, compare_by_object);
    LIST(struct candidate *) open = {0};
    struct candidate *latest = NULL;
    FOR_EACH(item, known) {
        struct candidate *candidate = *item;
        struct acting_object object = candidate->totals->object;
        if (latest && latest->totals->object.address != object.address)
            latest = NULL, open.count = 0;
        if (candidate->entry->role != ROLE_RELEASE) {
            APPEND(open, latest = candidate);
        } else if (latest && (object.is_local || open.count)) {
            for (size_t i = open.count; i-- > 0 && !open.items[i]->has_same_object;)
                open.items[i]->has_same_object = true;
            candidate->same_object = object.is_local ? latest : open.items[--open.count];
        }
    }
}

struct line {
    uint64_t file;
    uint32_t number;
    uint64_t place;
};

typedef LIST(struct line) line_list;

static void add_lines(line_list *lines, candidate_list candidates)
{
    FOR_EACH(candidate, candidates) {
        for (size_t i = 0; i < candidate->stack->depth && i < FRAMES_COMPARED; i++) {
            const struct frame *frame = candidate->stack->frames[i];
            if (frame->line)
                APPEND(*lines, (struct line){hash_text(0, frame->file), frame->line, frame->place});
        }
    }
}

static int compare_lines(const void *left_line, const void *right_line)
{
    const struct line *left = left_line, *right = right_line;
    return left->file != right->file ? ORDER(left->file, right->file)
                                     : ORDER(left->number, right->number);
}

void reasons_prepare(struct candidates *candidates)
{
    link_objects(candidates);
    line_list lines = {0};
    add_lines(&lines, candidates->acquires);
    add_lines(&lines, candidates->releases);
    SORT(lines, compare_lines);
    struct call_patterns *patterns = candidates->patterns;
    FOR_EACH(release, candidates->releases)
        outline_read(&patterns->outline, patterns->recording, release->entry->stack,
                     FRAMES_COMPARED);
    for (size_t i = 1; i < lines.count; i++)
        if (lines.items[i].file == lines.items[i - 1].file &&
            lines.items[i].number != lines.items[i - 1].number &&
            outline_function_above(&patterns->outline, lines.items[i].place) <=
                lines.items[i - 1].number)
            *map_slot(&candidates->next_lines, lines.items[i - 1].place, 0) =
                (void *)(uintptr_t)lines.items[i].place;
}

/*
 * Counts the acquire's frames for which a frame of the release comes next in the source. Only
 * frames further in than the function in which the two stacks part are compared.
 */
static unsigned count_side_by_side(struct candidates *candidates, const struct stack *acquire,
                                   const struct stack *release, size_t shared)
{
    unsigned count = 0;
    for (size_t a = 0; a < FRAMES_COMPARED && a + shared + 1 < acquire->depth; a++) {
        uint64_t next = (uintptr_t)*map_slot(&candidates->next_lines, acquire->frames[a]->place, 0);
        bool follows = false;
        for (size_t r = 0; r < FRAMES_COMPARED && r + shared + 1 < release->depth; r++)
            follows |= release->frames[r]->place == next;
        count += follows;
    }
    return count;
}

/*
 * The same object scores best. Failing that, callers of the same kind go together: both without an
 * object, both objects on the stack, or both objects elsewhere.
 */
static unsigned judge_objects(const struct candidate *acquire, const struct candidate *release)
{
    if (release->same_object == acquire)
        return 3;
    struct acting_object taker = acquire->totals->object, giver = release->totals->object;
    /* The object that creates a handle is often a queue or a factory, which passes it on. */
    if (acquire->entry->role == ROLE_CREATE && !acquire->has_same_object)
        return 2;
    if (!taker.address != !giver.address)
        return 1;
    return taker.is_local == giver.is_local ? 2 : 0;
}

static unsigned judge_totals(const struct stack_totals *acquire, const struct stack_totals *release)
{
    /* On one handle alone, equal counts may be chance. */
    if (acquire->pattern_count < 2 && release->pattern_count < 2)
        return 1;
    /*
     * Two calls that no healthy handle had are equal in of_balanced, but that is no evidence if one
     * of them is in this pattern only.
     */
    if (!acquire->balanced_pattern_count &&
        (acquire->pattern_count < 2 || release->pattern_count < 2))
        return acquire->of_all == release->of_all ? 2 : 0;
    return acquire->of_all == release->of_all ? 2 : acquire->of_balanced == release->of_balanced;
}

/*
 * Objects that one line creates may be released in different places. So if only this pattern has a
 * release, a poor fit between its totals and the create's must not clear any suspect.
 */
static bool is_lone_ending(const struct candidates *candidates, const struct candidate *acquire,
                           const struct candidate *release)
{
    return candidates->is_second_pairing && acquire->entry->role == ROLE_CREATE &&
           release->totals->pattern_count < 2 && !release->is_missing;
}

/*
 * If this pattern contains no healthy one, it lacks some release, so a stray retain may be
 * innocent. The second pairing then does not hold that against it.
 */
static unsigned judge_by_healthy(const struct candidates *candidates,
                                 const struct candidate *acquire)
{
    bool is_stray =
        acquire->is_stray && (candidates->has_healthy_part || !candidates->is_second_pairing);
    return is_stray ? 0 : 1U + acquire->is_accounted_for;
}

static size_t count_shared(const struct candidates *candidates, const struct candidate *acquire,
                           const struct candidate *release)
{
    const struct stack *taker = acquire->path, *giver = release->path;
    if (acquire->trunk == release->trunk)
        return reasons_shared_callers(taker, giver);
    return candidates->is_second_pairing
               ? (taker->depth < giver->depth ? taker->depth : giver->depth) - 1
               : 0;
}

static bool are_equally_deep(const struct candidate *left, const struct candidate *right)
{
    return left->trunk == right->trunk && left->path->depth == right->path->depth;
}

bool reasons_is_plain(struct candidates *candidates, const struct candidate *acquire,
                      const struct candidate *release, const struct candidate *left_over)
{
    size_t shared = count_shared(candidates, acquire, release);
    if (release->same_object == acquire)
        return true;
    if (!shared || !are_equally_deep(acquire, release))
        return false;
    if (shared + 1 == acquire->path->depth)
        return true;
    /* A getter is often written between an init and its finish, and then passes for the init. */
    const struct frame *rival = stack_site(left_over->stack), *end = stack_site(release->stack);
    bool may_be_init = are_equally_deep(left_over, release) && text_equal(rival->file, end->file) &&
                       rival->line < end->line;
    return !may_be_init &&
           count_side_by_side(candidates, acquire->path, release->path, shared) + shared + 1 ==
               acquire->path->depth;
}

rank_value reasons_rank(struct candidates *candidates, const struct candidate *acquire,
                        const struct candidate *release)
{
    const struct pattern_entry *taken = acquire->entry, *given = release->entry;
    size_t shared = count_shared(candidates, acquire, release);
    bool is_same_depth = are_equally_deep(acquire, release);
    const unsigned digits[REASONS] = {
        [REASON_POSSIBLE] = release->is_missing || given->last >= taken->first,
        [REASON_ON_HEALTHY] = judge_by_healthy(candidates, acquire),
        [REASON_SOUND_ELSEWHERE] = candidates->is_second_pairing || !acquire->leaks_elsewhere,
        [REASON_OBJECT] = candidates->is_second_pairing && release->same_object != acquire
                              ? 2
                              : judge_objects(acquire, release),
        [REASON_TOTALS] = is_lone_ending(candidates, acquire, release)
                              ? 1
                              : judge_totals(acquire->totals, release->totals),
        [REASON_SAME_RUN] = shared < DEEPEST_RUN ? (unsigned)shared : DEEPEST_RUN,
        [REASON_OWN_FRAME] = is_same_depth && shared + 1 == acquire->path->depth,
        [REASON_COUNT] = taken->count == given->count,
        [REASON_SIDE_BY_SIDE] =
            count_side_by_side(candidates, acquire->path, release->path, shared),
        [REASON_MAKER_SETTLES] = (taken->role == ROLE_CREATE) == (shared > 0),
        [REASON_HANDED_OVER] =
            shared ? 0
                   : hand_overs_nearness(&candidates->patterns->taken_addresses,
                                         &acquire->totals->ends, &release->totals->ends),
        [REASON_SAME_DEPTH] = is_same_depth,
        [REASON_RECENT] = (unsigned)((size_t)(acquire - candidates->acquires.items) *
                                     RECENCY_STEPS / candidates->acquires.count),
    };
    rank_value rank = 0;
    for (enum reason reason = 0; reason < REASONS; reason++)
        rank += digits[reason] * reasons_unit(reason);
    return rank;
}
