/*
 * Holds the latest final releases back from the driver, so that their addresses are not reused and
 * a stale handle can be told from a new one. The releases reach the driver in their original order,
 * so children still precede their parents.
 */
#pragma once

#include "calls/call.h"

/*
 * Returns whether the driver is to see the call now. This may itself call the driver, so it must
 * run with no lock held, before the call is forwarded.
 */
bool quarantine_admit(const struct call *call);
void quarantine_flush(void);
