/*
 * Decides when a search for holders is due in mid-run. A search at exit would be too late for a
 * hoard, or for whatever filled the device, since both are gone by then. scan/pauses.h runs the
 * search.
 */
#pragma once

#include "ledger/ledger.h"

/* Returns the DUE_ bits. There must be a ledger. */
static inline uint32_t due_searches(void)
{
    return LOAD(ledger_header()->pauses.due);
}

/* The gauge must be locked, and have just reached a new peak. */
void due_note_peak(struct ledger_long_gauge *site);

/* `created` is how many handles the process has made. Only one thread may call this at a time. */
void due_note_refusal(uint64_t created);

/*
 * A gauge_visitor that notes each site's live count at a search. One search serves all sites, so
 * sites that grow in step do not each need their own.
 */
void due_note_searched(ledger_ref site, uint32_t live, void *unused);
