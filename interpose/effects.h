/* Applies a function's table entry to the handles in one call. */
#pragma once

#include "call.h"

/*
 * Releases are recorded before the driver sees them and creates after, or another thread could be
 * handed the same address in between.
 */
void effects_before(struct call *call);
void effects_after(struct call *call);

/* The same for a simple function; the second only once it has succeeded, and if it creates. */
void effects_before_simple(struct call *call);
void effects_create_simple(struct call *call);

/* For a quirk, on both of its runs: the call releases a handle that is not among its arguments. */
void effects_release_implied(struct call *call, unsigned type, uintptr_t address);

/* For a runtime that crashes on a late release, rather than say so in its status. */
void effects_set_shut_down(unsigned api, bool is_shut_down);
