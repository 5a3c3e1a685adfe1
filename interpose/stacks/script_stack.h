/* Joins a native stack and the Python or Java frames that led to it into one stack record. */
#pragma once

#include "ledger/ledger.h"

/* State for one thread. It is allocated only once the thread has run Python or Java. */
struct script_cache;

/* Returns the frame that stands for this source line in a stack record. */
struct script_line;
uint64_t script_stack_frame(const struct script_line *line);

struct ledger_stack *script_stack_extend(struct script_cache **cache, struct ledger_stack *native);
