/* Writes the chosen part of the program's memory in the ledger, as numbers only. */
#pragma once

#include "common/ledger_format.h"
#include "stacks/unwinder.h"

/* In the program's own thread, after the helper has ended. The frames may be NULL. */
void graph_record(enum ledger_search_cause cause, const struct unwound_stack *frames);
