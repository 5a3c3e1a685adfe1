/* Recognises a leak that is the fault of a binding or a runtime, not of the user's code. */
#pragma once

#include "diagnose/call_patterns.h"

/* What is known of some leaked handles that have the same call pattern. */
struct leaked_handles {
    const struct call_pattern *pattern;
    const struct stack *blamed;
    const struct ledger_handle *first;
    const struct handle_type *type;
    bool is_lost_without_owner; /* the search found them in no block, not even in a lost one */
};

/* The module that took an extra reference, which the user cannot give back; or NULL. */
const char *library_faults_find(struct recording *recording, struct leaked_handles handles);
