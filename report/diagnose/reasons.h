/* Why one acquire and one release belong together. docs/blame.md explains each reason. */
#pragma once

#include "diagnose/call_patterns.h"
#include "diagnose/matching.h"

/* Strongest first: no amount of a later one outweighs an earlier. */
enum reason {
    REASON_POSSIBLE,
    REASON_ON_HEALTHY,
    REASON_OBJECT,
    REASON_SOUND_ELSEWHERE,
    REASON_TOTALS,
    REASON_SAME_RUN,
    REASON_OWN_FRAME,
    REASON_COUNT,
    /* These choose which suspect comes first, but clear none, unless all pairs are plain. */
    REASON_MAKER_SETTLES,
    REASON_HANDED_OVER,
    REASON_SIDE_BY_SIDE,
    REASON_SAME_DEPTH,
    REASON_RECENT,
    REASONS,
    FIRST_WEAK_REASON = REASON_MAKER_SETTLES,
};

/* An acquire or a release, as one side of a possible pair. */
struct candidate {
    const struct pattern_entry *entry;
    const struct stack *stack;
    const struct stack_totals *totals;
    const struct stack *path; /* its stack, with the cut frames that other stacks still have */
    size_t trunk;    /* equal for paths that end at the same outer frame; 0 for whole ones */
    uint64_t count;  /* still to be paired */
    bool is_missing; /* a release that handles which ended well had, and this one has not */
    const struct candidate *same_object; /* for a release: the acquire that its object made */
    bool has_same_object;                /* for an acquire: something at that address releases */
    bool is_stray; /* for a retain: the handles that ended well show that nothing releases it */
    bool is_accounted_for; /* for an acquire: this pattern has all the calls of a healthy one with
                              it */
    bool leaks_elsewhere;  /* for an acquire: most of the other leaked handles are blamed on it */
};

typedef LIST(struct candidate) candidate_list;

struct candidates {
    struct call_patterns *patterns;
    const struct call_pattern *pattern;
    candidate_list acquires;
    candidate_list releases;
    struct map_entry *next_lines;
    bool has_healthy_part; /* this pattern has all the calls of one that ended well */
    /*
     * Set for a second pairing, which looks for rivals. References move between objects, so only
     * the very same object counts. Frames that were cut may have been shared, so they count as
     * such.
     */
    bool is_doubting;
};

/* Works out what the reasons need to know of all the candidates together. */
void reasons_prepare(struct candidates *candidates);

/* How well each reason speaks for the pair, as the digits of one number. */
rank_value reasons_rank(struct candidates *candidates, const struct candidate *acquire,
                        const struct candidate *release);

/*
 * Whether one object or one function made both calls, or two functions that mirror each other and
 * that the acquire left over does not fit.
 */
bool reasons_is_plain(struct candidates *candidates, const struct candidate *acquire,
                      const struct candidate *release, const struct candidate *left_over);

/* What one step of a reason is worth in that number. */
rank_value reasons_unit(enum reason reason);

/* How many of their outer frames two stacks share. */
size_t reasons_shared_callers(const struct stack *left, const struct stack *right);
