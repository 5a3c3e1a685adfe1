/* What a report says about each virtual machine. */
#pragma once

/* Node 18 rejects the second flag. */
#define NODE_WITHOUT_INLINING "--no-turbo-inlining and, from Node 20 on, --no-maglev-inlining"

struct machine {
    const char *at_exit;      /* why its collector leaves handles behind */
    const char *scoped;       /* how its language frees something at a known time */
    const char *to_get_names; /* what to do if its frames have no names */
    /* The language of its frames, for symbols/jit/tiers.h. NULL for Java: the JVM names those. */
    const char *tiered_language;
};

/* Takes the flags of a ledger_module. Returns NULL if that module is not a virtual machine. */
const struct machine *machines_of_module(unsigned flags);
