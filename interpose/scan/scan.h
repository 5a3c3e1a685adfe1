/*
 * Finds out who still holds each live handle, by looking for its value in the program's memory, and
 * writes that in the ledger. docs/architecture.md has the method.
 */
#pragma once

#include "common/ledger_format.h"
#include "stacks/unwinder.h"

struct scan_request {
    enum ledger_search_cause cause;
    uintptr_t live_stack; /* the calling thread's stack is searched from here up */
    uint32_t checkpoint;
    uint64_t most_ns;
    const struct unwound_stack *frames; /* of the calling thread, to name its locals; or NULL */
    /* For --explain: only list the slots (words of memory) that hold the handles it follows. */
    bool is_for_followed;
};

/*
 * Runs one search, and records the paths to the live handles. A search at exit or at a checkpoint
 * also marks each handle as held or lost. Returns why the search could not finish, or NULL. The
 * calling thread must not be in the middle of recording a call.
 */
const char *scan_run(const struct scan_request *request);

/*
 * Marks as held or lost the live handles that were created since the checkpoint and have no such
 * mark yet. If there are none, no search runs. `words` are those of the call that the thread is
 * making (see base/words.h), or NULL.
 */
void scan_new_handles(enum ledger_search_cause cause, uintptr_t live_stack, const uintptr_t *words,
                      uint32_t checkpoint);

/* Clears the held and lost marks, since a search in mid-run says nothing about the exit. */
void scan_forget(void);
