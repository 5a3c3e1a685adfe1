/* Wraps the functions that an API hands out itself: by name, or as whole dispatch tables. */
#pragma once

#include "call.h"

void entry_points_wrap_result(struct call *call);

/* Forwards a call for a dispatch table, and returns its result. */
uintptr_t entry_points_fill_table(const struct call *call);

/* Whether the program holds an entry point that might create handles unseen. */
bool entry_points_unmodelled(unsigned api);
