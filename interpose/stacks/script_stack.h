/* Joins a native stack and the Python or Java frames beneath it into one stack record. */
#pragma once

#include "ledger/ledger.h"

/* A thread that runs neither has none. */
struct script_cache;

struct ledger_stack *script_stack_extend(struct script_cache **cache, struct ledger_stack *native);
