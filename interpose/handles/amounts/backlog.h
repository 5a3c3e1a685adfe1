/*
 * A driver keeps a released buffer until the commands that use it have run. So a program that never
 * waits can hold any amount of memory, with no reference to it.
 *
 * A buffer counts as such if a command was queued between its create and its last release, and the
 * program has not waited for anything since that create. Any wait, on any thread, ends the backlog.
 */
#pragma once

#include "api/api.h"
#include "ledger/ledger.h"

/* Whether a large buffer has been made since the last wait. Until then, no call need be noted. */
extern bool backlog_is_watching;

void backlog_note_call(const struct api_function *function, const uintptr_t *words);

/* The handle is locked, and is of a type that commands keep alive. */
void backlog_note_create(struct ledger_handle *handle);
void backlog_note_end(const struct ledger_handle *handle, struct ledger_bytes *site);
