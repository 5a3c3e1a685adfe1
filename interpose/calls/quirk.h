/*
 * Declares the quirks: functions that do for a table entry what the table's language cannot say. A
 * quirk runs twice for each call: before the entry's first effect, and after its last, with
 * call->forwarded set.
 */
#pragma once

#include "calls/call.h"

typedef void quirk(struct call *call);

#define DECLARE_QUIRK(name) quirk name;
QUIRKS(DECLARE_QUIRK)

/*
 * Records the release of a handle that is not among the call's arguments. A quirk must call this
 * both times that it runs.
 */
void quirk_release_implied(struct call *call, unsigned type, uintptr_t address);
