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
    /* When it first and last happened, in the handle's own order; unknown if it is balanced. */
    uint32_t first;
    uint32_t last;
    uint16_t level;
};

struct call_pattern {
    LIST(struct pattern_entry) entries; /* in order of first occurrence, so the create leads */
    uint32_t references;                /* still owned; 0 for a balanced pattern */
    ledger_ref lender;                  /* a stack that lent the first such handle, or 0 */
    uint64_t handles;                   /* that are still owned */
    const struct blame *blame;          /* NULL until it has been worked out */
};

/* What one stack did to all handles, as sums that are equal for two stacks that ran equally often
 * in every pattern. */
struct stack_totals {
    uint64_t of_all;
    uint64_t of_balanced;
    uint32_t pattern_count;
    uint32_t balanced_pattern_count;
    const struct call_pattern *latest; /* that was counted */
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

/* Only for when all patterns have been added. */
const struct stack_totals *call_patterns_totals(struct call_patterns *patterns, ledger_ref stack);

/* A pattern that ended well after the same acquires, or NULL. *is_alone says that its site has no
 * other. */
const struct call_pattern *call_patterns_balanced_match(struct call_patterns *patterns,
                                                        const struct call_pattern *pattern,
                                                        bool *is_alone);

/* The patterns that ended well of handles from the same creating stack. */
pattern_list *call_patterns_balanced_of_site(struct call_patterns *patterns,
                                             const struct call_pattern *pattern);
