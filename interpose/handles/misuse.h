/*
 * Records wrong calls before they are forwarded, so that the record survives the crash that may
 * follow. Where the handle could be alive for a reason that the recorder cannot see, the call is
 * only a doubt: it becomes a finding if the driver rejects the handle, or if the process dies
 * inside the call.
 */
#pragma once

#include "handles/operation.h"

/* Judges a call on a handle of which the program owns no reference. */
void misuse_stale(struct operation *operation, enum ledger_misuse_kind what, unsigned type,
                  uintptr_t address, bool is_doubtful);
/* Records an over-release if the driver has rejected the release of a handle that has ended. */
void misuse_rejected_release(struct operation *operation, unsigned type, uintptr_t address);
void misuse_late_release(struct operation *operation, unsigned type, uintptr_t address);

/* Needs the parent's lock. */
void misuse_early_release(struct operation *operation, struct ledger_handle *parent);
/*
 * Records a doubt about a call on a value that no call has returned. Only the driver's rejection,
 * or a crash, confirms it.
 */
void misuse_never_made(struct operation *operation, enum ledger_misuse_kind what, unsigned type);
void misuse_abandoned(struct operation *operation, const struct ledger_handle *handle);

/*
 * Resolves the call's doubts once it has returned. was_rejected says that the driver has reported a
 * bad handle, which confirms them.
 */
void misuse_settle_doubts(struct operation *operation, bool was_rejected);

/*
 * Notes that this API may create handles unseen, as through an entry point that the tables do not
 * describe. A dead handle's address may then belong to a new handle.
 */
void misuse_expect_unseen_creates(unsigned api);

/*
 * Notes that a child may have ended unseen. From now on, only the driver can confirm that a parent
 * was released too early.
 */
void misuse_expect_unseen_endings(unsigned api);
