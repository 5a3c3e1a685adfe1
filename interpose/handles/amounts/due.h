/*
 * Says when a search for holders is due in mid-run: a hoard is gone by the exit, and so is what
 * filled the device. scan/pauses.h runs the search.
 */
#pragma once

#include "ledger/ledger.h"

/* The DUE_ bits. There must be a ledger. */
static inline uint32_t due_searches(void)
{
    return LOAD(ledger_header()->pauses.due);
}

/* For a gauge that is locked, and has just reached a new peak. */
void due_note_peak(struct ledger_long_gauge *site);

/* Takes the number of handles that the process has made so far. One thread at a time. */
void due_note_refusal(uint64_t created);

/* A gauge_visitor. One search serves all sites, so those that grow in step do not each need one. */
void due_note_searched(ledger_ref site, uint32_t live, void *unused);
