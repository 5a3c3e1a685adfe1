/*
 * Decides which acquire of a leaked handle was never released, by pairing the handle's releases
 * with its acquires. docs/blame.md describes the method.
 */
#pragma once

#include "diagnose/call_patterns.h"

/* An acquire that is blamed for the leak. */
struct culprit {
    const struct pattern_entry *entry;
    const struct stack *stack;
    uint64_t taken; /* how many references it took on each handle */
    uint64_t unmatched;
    const struct stack *usual_release; /* the release that otherwise gives them back, or NULL */
    uint64_t released_here;            /* how often that release did so on this very handle */
    bool is_released_on_match;         /* that release was learnt from a handle that ended well */
    bool is_stray;                     /* other handles ended well, and none had this retain */
    bool others_are_destroyed;         /* other objects with its constructor gave theirs back */
};

struct blame {
    LIST(struct culprit) culprits;
    stack_list suspects; /* others that the evidence does not clear, likeliest first */
    stack_list acquires;
    enum confidence confidence;
    bool has_one_balanced_pattern; /* the site's handles that ended well all had one pattern */
    bool has_surviving_owner;      /* the culprit filled a slot that still holds the handle */
    history history;
};

const struct blame *blame_pattern(struct call_patterns *patterns,
                                  const struct call_pattern *pattern);

/*
 * Call this once each pattern has been judged alone. It judges a pattern again if one of its
 * acquires is blamed for at least as many handles in other patterns.
 */
void blame_compare_patterns(struct call_patterns *patterns);

/*
 * Call this after changing a blame's culprits. It gives the blame a new copy of its history, in
 * which the new culprits are the unmatched steps.
 */
void blame_recount_history(struct blame *blame);
