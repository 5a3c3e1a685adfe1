/*
 * Finds out who still holds each live handle, by looking for its value in the program's memory, and
 * writes that in the ledger. docs/architecture.md has the method.
 */
#pragma once

#include "common/ledger_format.h"
#include "stacks/unwinder.h"

struct scan_request {
    enum ledger_search_cause cause;
    uintptr_t live_stack; /* the calling thread's stack counts from here up */
    uint32_t checkpoint;
    uint64_t most_ns;
    const struct unwound_stack *frames; /* of the calling thread, to name its locals; or NULL */
    bool is_for_followed; /* only list the slots of the handles that --explain follows */
};

/*
 * Records the paths to the live handles. At the exit or a checkpoint it also marks each as held or
 * lost. Returns why it could not finish, or NULL. The thread must not be recording.
 */
const char *scan_run(const struct scan_request *request);

/*
 * Judges the live handles since the checkpoint that have not been judged, so it costs nothing when
 * there is none. The words, which may be NULL, are those of the call that the thread is making.
 */
void scan_new_handles(enum ledger_search_cause cause, uintptr_t live_stack, const uintptr_t *words,
                      uint32_t checkpoint);

/* What was found in mid-run says nothing about the exit. */
void scan_forget(void);
