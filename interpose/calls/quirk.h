/*
 * What a table cannot say. A quirk runs before its function's first effect, and again, with
 * call->forwarded set, after the last. Each that a table names is declared here for it.
 */
#pragma once

#include "calls/call.h"

typedef void quirk(struct call *call);

#define DECLARE_QUIRK(name) quirk name;
QUIRKS(DECLARE_QUIRK)

/* On both runs of a quirk: the call releases a handle that is not among its arguments. */
void quirk_release_implied(struct call *call, unsigned type, uintptr_t address);
