/* The life of one process's recording: it starts at the first call and ends after exit. */
#pragma once

#include "base/base.h"
#include "common/ledger_format.h"

/* Starts the recording unless it has been tried. Returns whether it is running. */
bool session_start(void);

/* Must precede the program's own code, which may register exit handlers, fork or close stderr. */
void session_prepare(void);

/* Destructors drop what libraries have kept on purpose, so holders are looked for before they run.
 */
void session_begin_exit(uintptr_t live_stack, const uintptr_t *words);

/* For _exit, which runs no handlers. The caller's registers must have been saved on the stack. */
void session_leave_at_once(void);

/* The program has asked for the platforms. If it stops there, the report can say why. */
void session_note_listing(const char *function, int32_t status);

/* For a child that has only just been forked. */
void session_note_fork(void);

/* Whether calls have gone unrecorded in this process. */
bool session_has_failed(void);

/* Why there is no ledger, or NULL. */
const struct ledger_distress *session_distress(void);
