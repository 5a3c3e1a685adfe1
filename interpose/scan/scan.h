/*
 * Finds out who still holds each live handle, by looking for its value in the program's memory, and
 * writes that in the ledger. docs/architecture.md has the method.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Judges the live handles since the checkpoint that have not been judged, so it costs nothing when
 * there is none. The calling thread's stack counts from live_stack up. The thread must not be
 * recording.
 */
void scan_new_handles(uintptr_t live_stack, uint32_t checkpoint);

/* What was found in mid-run says nothing about the exit. */
void scan_forget(void);
