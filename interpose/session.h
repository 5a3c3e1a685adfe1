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

/* The earlier this is called, the fewer exit handlers can come after the report. */
void session_register_end(void);

/* Gives up recording; the report will say that it is incomplete. */
void session_stop(enum ledger_trouble trouble, int error_number);

/* Records a fact that limits what the report can claim, once. */
void session_note(enum ledger_note_kind kind, const char *text);
