/*
 * Records wrong calls before they are forwarded, so that the record survives the crash that may
 * follow. Where the handle could be alive for a reason that we cannot see, the call is only
 * doubted: it becomes a finding if the driver rejects the handle, or the process dies inside.
 */
#pragma once

#include "handles/operation.h"

/* A call on a handle of which the program owns no reference. */
void misuse_stale(struct operation *operation, enum ledger_misuse_kind what, unsigned type,
                  uintptr_t address, bool is_doubtful);
/* A release that the driver has rejected, if the handle is one that has ended. */
void misuse_rejected_release(struct operation *operation, unsigned type, uintptr_t address);
void misuse_late_release(struct operation *operation, unsigned type, uintptr_t address);

/* Needs the parent's lock. */
void misuse_early_release(struct operation *operation, struct ledger_handle *parent);
/* Of a value that no call has returned. Only the driver's rejection, or a crash, confirms it. */
void misuse_never_made(struct operation *operation, enum ledger_misuse_kind what, unsigned type);
void misuse_abandoned(struct operation *operation, const struct ledger_handle *handle);

/* was_rejected: the driver has said that a handle is bad. */
void misuse_settle_doubts(struct operation *operation, bool was_rejected);

/* The program holds an entry point of this API that the tables do not describe. */
void misuse_expect_unseen_creates(unsigned api);

/* A child may have ended unseen, so from now on only the driver can say that a parent went too
 * early. */
void misuse_expect_unseen_endings(unsigned api);
