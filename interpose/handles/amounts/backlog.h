/*
 * Measures each site's backlog: buffers that the program has released, but that the driver keeps
 * until the commands that use them have run. A program that never waits can hold any amount of
 * memory that way, with no reference to it.
 *
 * A buffer joins the backlog if a command was queued between its create and its last release, and
 * the program has not waited for anything since that create. Any wait, on any thread, ends the
 * backlog.
 */
#pragma once

#include "api/api.h"
#include "ledger/ledger.h"

/* Whether a large buffer has been made since the last wait. Until then, no call need be noted. */
extern bool backlog_is_watching;

void backlog_note_call(const struct api_function *function, const uintptr_t *words);

/* The handle must be locked, and of a type that is kept by commands. */
void backlog_note_create(struct ledger_handle *handle);
void backlog_note_end(const struct ledger_handle *handle, struct ledger_bytes *site);
