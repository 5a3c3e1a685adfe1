/* Scores how well an acquire and a release belong together. docs/blame.md explains each reason. */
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
    /* The reasons below order the suspects, but clear none unless all pairs are plain. */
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
    /*
     * Equal for paths that end at the same outer frame; 0 for those that were not cut, or were
     * joined to one that was not.
     */
    size_t trunk;
    uint64_t count;  /* still to be paired */
    bool is_missing; /* a release that healthy handles had, but the leaked handle lacks */
    const struct candidate *same_object; /* for a release: the acquire that its object made */
    bool has_same_object; /* for an acquire: an object at the same address releases */
    bool is_stray; /* for a retain: the handles that ended well show that nothing releases it */
    /* For an acquire: it is part of a healthy pattern whose calls this pattern all made too. */
    bool is_accounted_for;
    /*
     * For an acquire: of this pattern's acquires it is blamed most in other patterns, and for at
     * least as many handles as this pattern has.
     */
    bool leaks_elsewhere;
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
     * Set for a second, more sceptical pairing, which looks for further suspects. References move
     * between objects, so objects count as evidence only if the very same one made both calls.
     * Frames that were cut off may have been shared, so they are assumed to be.
     */
    bool is_second_pairing;
};

/* Works out what the reasons need to know of all the candidates together. */
void reasons_prepare(struct candidates *candidates);

/* How well each reason speaks for the pair, as the digits of one number. */
rank_value reasons_rank(struct candidates *candidates, const struct candidate *acquire,
                        const struct candidate *release);

/*
 * Whether the pair is plain: one object or one function made both calls, or two neighbouring
 * functions did, like an init and its finish, and left_over could not be the real init.
 */
bool reasons_is_plain(struct candidates *candidates, const struct candidate *acquire,
                      const struct candidate *release, const struct candidate *left_over);

/* What one step of a reason's digit is worth in the number that reasons_rank returns. */
rank_value reasons_unit(enum reason reason);

/* How many of their outer frames two stacks share. */
size_t reasons_shared_callers(const struct stack *left, const struct stack *right);
