/* Applies a function's table entry to the handles in one call. */
#pragma once

#include "calls/call.h"

struct handles {
    const uintptr_t *addresses;
    size_t count;
};

struct handles effects_inputs(const struct call *call, const struct effect *effect);

/*
 * Releases are recorded before the driver sees them, and creates after it has returned. Otherwise
 * the driver could hand the same address to another thread in between.
 */
void effects_before(struct call *call);
void effects_note_result(struct call *call, uintptr_t result);
void effects_after(struct call *call);
