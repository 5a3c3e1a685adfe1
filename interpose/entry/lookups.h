/* Wraps the functions that an API hands out itself: by name, or as whole dispatch tables. */
#pragma once

#include "calls/call.h"

void lookups_wrap_result(struct call *call);

/* Forwards a call for a dispatch table, and returns its result. */
uintptr_t lookups_fill_table(const struct call *call);
