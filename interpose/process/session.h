/*
 * Starts and ends the recording of one process. It starts at the first call, and ends after the
 * program's exit handlers and destructors have run.
 */
#pragma once

#include "base/base.h"
#include "common/ledger_format.h"

/* Starts the recording unless it has been tried. Returns whether it is running. */
bool session_start(void);

/* Must precede the program's own code, which may register exit handlers, fork or close stderr. */
void session_prepare(void);

/*
 * Notes that the exit has begun, and searches for holders. That must precede the destructors, which
 * drop the handles that libraries have kept on purpose.
 */
void session_begin_exit(uintptr_t live_stack, const uintptr_t *words);

/* For _exit, which runs no handlers. The caller's registers must have been saved on the stack. */
void session_leave_at_once(void);

/*
 * Logs that the program has listed the platforms. If it makes no other call, the report can then
 * say why.
 */
void session_note_listing(const char *function, int32_t status);

/* Must be called in a child straight after the fork. */
void session_note_fork(void);

/* Whether calls have gone unrecorded in this process. */
bool session_has_failed(void);

/* Why there is no ledger, or NULL. */
const struct ledger_distress *session_distress(void);
