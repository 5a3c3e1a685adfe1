/*
 * The life of a handle. Only the program's own references are counted, never the driver's; a
 * handle also stays alive, as it does in the driver, while it has children.
 */
#pragma once

#include "handles/lifetime.h"
#include "handles/operation.h"

/* These run before the call is forwarded. They return whether they changed a count. */
bool handle_retain(struct operation *operation, unsigned type, uintptr_t address);
bool handle_release(struct operation *operation, unsigned type, uintptr_t address);
void handle_use(struct operation *operation, const struct effect *effect, uintptr_t address);
void handle_begin_finish(struct operation *operation, const struct effect *effect,
                         uintptr_t address);

/* These run afterwards. */
void handle_create(struct operation *operation, const struct effect *effect, uintptr_t address);
void handle_lend(struct operation *operation, unsigned type, uintptr_t address);
void handle_note_progress(struct operation *operation, const struct effect *effect,
                          uintptr_t address);

/* The driver has refused the retain or release that was counted. */
void handle_undo(struct operation *operation, enum ledger_role role, unsigned type,
                 uintptr_t address);

/* The driver has accepted a retain of a handle that the program did not own. */
void handle_adopt(struct operation *operation, unsigned type, uintptr_t address);

void handle_forget_if_dead(struct operation *operation, unsigned type, uintptr_t address);

/* From now on it is neither a leak nor misused. Returns whether the program owned it. */
bool handle_stop_judging(struct handle_cache *cache, unsigned type, uintptr_t address);

/* Does nothing unless the program owns the handle. */
void handle_set_name(struct handle_cache *cache, unsigned type, uintptr_t address,
                     const char *name);

void handle_leave_quarantine(struct ledger_handle *handle);

/* Whether a higher layer hands out handles of this type as its own. */
bool handle_type_is_wrapped(unsigned type);

/* While a create may show its handle to a callback before returning it, nobody is accused. */
void handle_expect_early_callback(unsigned type, bool expected);

/* A reset, or a context's end, has freed an unknown part of the API's handles without a call. */
void handle_note_bulk_ending(unsigned api);
