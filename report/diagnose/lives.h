/* The distinct lives that handles have had: which stacks did what to them, and how often. */
#pragma once

#include "read/recording.h"

struct act {
    enum ledger_role role;
    ledger_ref stack;
    uint64_t count;
    /* When it first and last happened, in the handle's own order; unknown for a pattern. */
    uint32_t first;
    uint32_t last;
    uint16_t level;
    uint8_t thread;
};

struct life {
    LIST(struct act) acts;     /* in order of first occurrence, so the create leads */
    uint32_t references;       /* still owned; 0 for a balanced life */
    const struct blame *blame; /* NULL until it has been worked out */
};

struct appearance {
    uint32_t life;
    uint64_t count;
};

struct appearances {
    LIST(struct appearance) list;
    uint32_t in_balanced;
};

struct lives {
    struct recording *recording;
    LIST(struct life *) all;
    struct map_entry *by_signature;
    struct map_entry *by_stack;
    struct map_entry *by_key;
    struct map_entry *by_site;
    struct map_entry *affinities;
    struct act *scratch;
    size_t scratch_size;
};

void lives_add_balanced(struct lives *lives);

/* Handles with equal histories share a life. *name is set if the program gave the handle one. */
struct life *lives_add_owned(struct lives *lives, const struct ledger_handle *handle,
                             ledger_ref created, const char **name);

struct appearances *lives_of_stack(struct lives *lives, ledger_ref stack);

/* Whether other stacks lead to the same line. */
bool lives_share_site(struct lives *lives, const struct stack *stack);
