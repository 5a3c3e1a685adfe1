/*
 * Writes the blocks and pointers that graph.h chose in the ledger, as numbers only, together with
 * the samples' Python paths.
 */
#pragma once

#include "common/ledger_format.h"
#include "stacks/unwinder.h"

/* Call this in the program's own thread, after the helper has ended. `frames` may be NULL. */
void graph_record(enum ledger_search_cause cause, const struct unwound_stack *frames);
