/* Tells a reference that a binding or runtime has leaked from one that the user owes. */
#pragma once

#include "diagnose/call_patterns.h"

/* What is known of some handles that lived alike. */
struct leaked_handles {
    const struct call_pattern *pattern;
    const struct stack *blamed;
    const struct ledger_handle *first;
    const struct handle_type *type;
    bool is_lost_without_owner; /* the search found them in no block, not even in a lost one */
};

/* The module that took an extra reference, which the user cannot give back; or NULL. */
const char *library_faults_find(struct recording *recording, struct leaked_handles handles);
