/* Joins a native stack and the Python or Java frames beneath it into one stack record. */
#pragma once

#include "ledger/ledger.h"

/* A thread that runs neither has none. */
struct script_cache;

/* A frame of a stack record, for this line. */
struct python_line;
uint64_t script_stack_frame(const struct python_line *line);

struct ledger_stack *script_stack_extend(struct script_cache **cache, struct ledger_stack *native);
