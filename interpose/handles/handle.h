/*
 * Records what each call does to a handle, from its create to its last release. Only the program's
 * own references are counted, never the driver's. A handle also stays alive while it has children,
 * as it does in the driver.
 */
#pragma once

#include "handles/lifetime.h"
#include "handles/operation.h"

/* These run before the call is forwarded. The first two return whether they changed a count. */
bool handle_retain(struct operation *operation, unsigned type, uintptr_t address);
bool handle_release(struct operation *operation, unsigned type, uintptr_t address);
void handle_use(struct operation *operation, const struct effect *effect, uintptr_t address);
void handle_begin_finish(struct operation *operation, const struct effect *effect,
                         uintptr_t address);

/* These run after the call has returned. */
void handle_create(struct operation *operation, const struct effect *effect, uintptr_t address);
void handle_lend(struct operation *operation, unsigned type, uintptr_t address);
void handle_note_progress(struct operation *operation, const struct effect *effect,
                          uintptr_t address);

/* Takes back a retain or release that was counted, and that the driver then refused. */
void handle_undo(struct operation *operation, enum ledger_role role, unsigned type,
                 uintptr_t address);

/* Records a retain that the driver has accepted, of a handle that the program did not own. */
void handle_adopt(struct operation *operation, unsigned type, uintptr_t address);

void handle_forget_if_dead(struct operation *operation, unsigned type, uintptr_t address);

/*
 * From now on the handle is reported neither as leaked nor as misused. Returns whether the program
 * owned it.
 */
bool handle_stop_judging(struct handle_cache *cache, unsigned type, uintptr_t address);

/* Does nothing unless the program owns the handle. */
void handle_set_name(struct handle_cache *cache, unsigned type, uintptr_t address,
                     const char *name);

void handle_leave_quarantine(struct ledger_handle *handle);

/* Whether a higher layer hands out handles of this type as its own. */
bool handle_type_is_wrapped(unsigned type);

/*
 * Brackets a create that may pass its new handle to a callback before returning it. Meanwhile,
 * calls on dead handles of this type are not reported as misuse.
 */
void handle_expect_early_callback(unsigned type, bool expected);

/*
 * Notes that a reset, or a context's end, has freed an unknown part of the API's handles, without a
 * release of each.
 */
void handle_note_bulk_ending(unsigned api);
