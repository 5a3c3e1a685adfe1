/* A count says that a reference is missing. This says which. */
#pragma once

#include "diagnose/call_patterns.h"

struct culprit {
    const struct pattern_entry *entry;
    const struct stack *stack;
    uint64_t taken; /* on each handle */
    uint64_t unmatched;
    const struct stack *usual_release; /* what gives its references back at other times, or NULL */
    uint64_t released_here;            /* how often that did, on this very handle */
    bool is_released_on_match;         /* that release is known from a handle that ended well */
    bool is_stray;                     /* other handles ended well, and none had this retain */
    bool others_are_destroyed;         /* other objects with its constructor gave theirs back */
};

struct blame {
    LIST(struct culprit) culprits;
    stack_list suspects; /* others that the evidence does not clear, likeliest first */
    stack_list acquires;
    enum confidence confidence;
    bool has_one_balanced_pattern; /* its site's other handles all lived alike */
    bool has_surviving_owner;      /* the culprit filled a slot that still holds the handle */
    history history;
};

const struct blame *blame_pattern(struct call_patterns *patterns,
                                  const struct call_pattern *pattern);

/* Once each pattern has a blame of its own: judges again those for which others point elsewhere. */
void blame_compare_patterns(struct call_patterns *patterns);

/* For a blame whose culprits were changed: gives it a history of its own that marks the new ones.
 */
void blame_recount_history(struct blame *blame);
