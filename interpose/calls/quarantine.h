/*
 * Holds the latest final releases back from the driver, so that their addresses are not reused and
 * a stale handle can be told from a new one. They go out in order, so children still precede
 * their parents.
 */
#pragma once

#include "calls/call.h"

/*
 * Runs before the call is forwarded, with no lock held: it may call the driver. Returns whether the
 * driver is to see the call now.
 */
bool quarantine_admit(const struct call *call);
void quarantine_flush(void);
