/* The distinct lives that handles have had: which stacks did what to them, and how often. */
#pragma once

#include "symbols/code/hand_overs.h"
#include "symbols/stacks.h"

struct act {
    enum ledger_role role;
    ledger_ref stack;
    uint64_t count;
    /* When it first and last happened, in the handle's own order; unknown for a pattern. */
    uint32_t first;
    uint32_t last;
    uint16_t level;
};

struct life {
    LIST(struct act) acts;     /* in order of first occurrence, so the create leads */
    uint32_t references;       /* still owned; 0 for a balanced life */
    ledger_ref lender;         /* a stack that lent the first such handle, or 0 */
    uint64_t handles;          /* that are still owned */
    const struct blame *blame; /* NULL until it has been worked out */
};

/* What one stack did to all handles, as sums that are equal for equal books. */
struct books {
    uint64_t of_all;
    uint64_t of_balanced;
    uint32_t life_count;
    uint32_t balanced_life_count;
    const struct life *latest; /* that was counted */
    struct acting_object object;
    struct stack_ends ends;
};

typedef LIST(struct life *) life_list;

struct lives {
    struct recording *recording;
    life_list all;
    struct map_entry *by_acquires; /* a balanced life for each set of acquires */
    struct map_entry *by_signature;
    struct map_entry *by_stack;
    struct map_entry *taken_addresses;
    struct map_entry *outline;
    struct map_entry *call_counts;
    struct map_entry *blamed;
    struct act *scratch;
    size_t scratch_size;
};

void lives_add_balanced(struct lives *lives);

/* Handles with equal histories share a life. *name is set if the program gave the handle one. */
struct life *lives_add_owned(struct lives *lives, const struct ledger_handle *handle,
                             ledger_ref created, const char **name);

/* Only for when all lives have been added. */
const struct books *lives_books(struct lives *lives, ledger_ref stack);

/* A life that ended well after the same acquires, or NULL. *is_alone says that its site has no
 * other. */
const struct life *lives_balanced_twin(struct lives *lives, const struct life *life,
                                       bool *is_alone);

/* The lives that ended well of handles from the same creating stack. */
life_list *lives_balanced_of_site(struct lives *lives, const struct life *life);
