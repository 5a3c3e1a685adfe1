/* What a report says about each virtual machine. */
#pragma once

/* Node 18 rejects the second flag. */
#define NODE_WITHOUT_INLINING "--no-turbo-inlining and, from Node 20 on, --no-maglev-inlining"

struct machine {
    const char *at_exit;      /* why its collector leaves handles behind */
    const char *scoped;       /* how its language frees something at a known time */
    const char *to_get_names; /* for a stack whose frames have none */
    /* The language of its frames, for symbols/jit/tiers.h. NULL for Java, whose JVM names them. */
    const char *tiered_language;
};

/* From a ledger_module's flags. NULL for a module that is no virtual machine. */
const struct machine *machines_of_module(unsigned flags);
