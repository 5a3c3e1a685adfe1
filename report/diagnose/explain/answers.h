/*
 * Reads the ledgers of --explain's second run, and says for a call pattern which acquires leaked on
 * the handles that the run followed.
 */
#pragma once

#include "diagnose/blame.h"

struct answer {
    bool was_followed; /* a handle had the same calls, equally often, as the pattern */
    /* The key of the stack that took each leaked reference; empty if the slots do not decide. */
    LIST(uint64_t) left_over;
    /*
     * Keys of further suspects: acquires that are left over on any followed handle, or when the
     * first run is trusted less.
     */
    LIST(uint64_t) further_suspects;
    bool is_strict; /* no other pairing fits the slots */
};

void answers_add(struct map_entry **handles, struct ledger_file *file);

/* Takes a pattern of the first run, and the blame that the first run gave it. */
struct answer answers_find(struct map_entry **handles, struct recording *recording,
                           const struct call_pattern *pattern, const struct blame *first_run);
