/*
 * A handle's call pattern says which stacks created, retained and released it, and how often.
 * Handles with the same pattern are judged together. A pattern is balanced if it left no reference.
 */
#pragma once

#include "symbols/code/hand_overs.h"
#include "symbols/stacks.h"

struct pattern_entry {
    enum ledger_role role;
    ledger_ref stack;
    uint64_t count;
    /*
     * When this call first and last ran, counted in the handle's operations. Unknown for a balanced
     * pattern.
     */
    uint32_t first;
    uint32_t last;
};

struct call_pattern {
    LIST(struct pattern_entry) entries; /* in order of first occurrence, so the create leads */
    uint32_t references;                /* still owned; 0 for a balanced pattern */
    ledger_ref lender;                  /* a stack that lent the first such handle, or 0 */
    uint64_t handles;          /* how many handles that are still owned have this pattern */
    const struct blame *blame; /* NULL until it has been worked out */
};

/*
 * What one stack did to all handles. of_all and of_balanced are checksums over all patterns and
 * over the balanced ones. Two stacks have equal sums if they ran equally often in each pattern.
 */
struct stack_totals {
    uint64_t of_all;
    uint64_t of_balanced;
    uint32_t pattern_count;
    uint32_t balanced_pattern_count;
    const struct call_pattern *latest; /* the pattern counted last, so that none counts twice */
    struct acting_object object;
    struct stack_ends ends;
};

typedef LIST(struct call_pattern *) pattern_list;

struct call_patterns {
    struct recording *recording;
    pattern_list all;
    struct map_entry *by_acquires; /* a balanced pattern for each set of acquires */
    struct map_entry *by_signature;
    struct map_entry *by_stack;
    struct map_entry *taken_addresses;
    struct map_entry *outline;
    struct map_entry *call_counts;
    struct map_entry *blamed;
    struct pattern_entry *scratch;
    size_t scratch_size;
};

void call_patterns_add_balanced(struct call_patterns *patterns);

/* Handles with equal histories share a pattern. *name is set if the program gave the handle one. */
struct call_pattern *call_patterns_add_owned(struct call_patterns *patterns,
                                             const struct ledger_handle *handle, ledger_ref created,
                                             const char **name);

/* Call this only after all patterns have been added, since the result is cached. */
const struct stack_totals *call_patterns_totals(struct call_patterns *patterns, ledger_ref stack);

/*
 * Returns a balanced pattern with the same acquires, or NULL. *is_alone is set if the creating
 * stack has exactly one balanced pattern.
 */
const struct call_pattern *call_patterns_balanced_match(struct call_patterns *patterns,
                                                        const struct call_pattern *pattern,
                                                        bool *is_alone);

/* The balanced patterns that have the same creating stack as this pattern. */
pattern_list *call_patterns_balanced_of_site(struct call_patterns *patterns,
                                             const struct call_pattern *pattern);
