/* The life of one process's recording: it starts at the first call and ends after exit. */
#pragma once

#include "base.h"
#include "ledger_format.h"

/*
 * Points at the number of the running recording, or at 0 when there is none. The kernel zeroes it
 * in a child, even one made without fork()'s handlers.
 */
extern uint32_t *session_number;

static inline uint32_t session_current(void)
{
    return LOAD(*LOAD(session_number));
}

/* Starts the recording unless it has been tried. Returns whether it is running. */
bool session_start(void);

/* Must precede the program's own code, which may register exit handlers, fork or close stderr. */
void session_prepare(void);

/* Gives up recording; the report will say that it is incomplete. */
void session_stop(enum ledger_trouble trouble, int error_number);

/* Whether calls have gone unrecorded in this process. */
bool session_has_failed(void);

/* Why there is no ledger, or NULL. */
const struct ledger_distress *session_distress(void);

/* Records a fact that limits what the report can claim, once. */
void session_note(enum ledger_note_kind kind, const char *text);
