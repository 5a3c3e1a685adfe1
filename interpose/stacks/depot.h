/* One record in the ledger for all equal stacks. */
#pragma once

#include "ledger/ledger.h"

/* Sets the hash of wanted, whose frames are given apart, and its self if it is new. NULL once the
 * ledger is out of room. */
struct ledger_stack *depot_intern(struct ledger_stack *wanted, const uint64_t *frames);
