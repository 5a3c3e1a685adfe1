/*
 * Holds the latest final releases back from the driver, so that their addresses are not reused and
 * a stale handle can be told from a new one. They go out in order, so children still precede
 * their parents.
 */
#pragma once

#include "call.h"

/* A handle's last reference has gone. Needs its lock. */
void quarantine_offer(struct call *call, struct ledger_handle *handle);

/* Runs before the call is forwarded or withheld, with no lock held: it may call the driver. */
void quarantine_make_way(const struct call *call);
void quarantine_flush(void);
