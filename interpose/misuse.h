/*
 * Records wrong calls before they are forwarded, so that the record survives the crash that may
 * follow. Where the handle could be alive for a reason that we cannot see, the call is only
 * doubted: it becomes a finding if the driver rejects the handle, or the process dies inside.
 */
#pragma once

#include "call.h"

/* A call on a handle of which the program owns no reference. */
void misuse_stale(struct call *call, enum ledger_misuse_kind what, unsigned type, uintptr_t address,
                  bool is_doubtful);
void misuse_late_release(struct call *call, unsigned type, uintptr_t address);

/* Needs the parent's lock. */
void misuse_early_release(struct call *call, struct ledger_handle *parent);

void misuse_settle_doubts(struct call *call);
