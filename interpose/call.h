/* One intercepted call, from its entry to its return. */
#pragma once

#include "forward.h"
#include "thread.h"

enum {
    MAX_DOUBTS = 4
};

struct call {
    uintptr_t *words;
    const struct api_function *function;
    const struct binding *binding;
    const struct binding *outer; /* the intercepted call that this one runs inside */
    struct thread *thread;
    struct ledger_stack *stack; /* unwound when first needed */
    uintptr_t result;
    uint64_t bytes;
    uint64_t counted;        /* a bit for each retain or release that changed a count */
    uintptr_t output_before; /* what an even-on-failure output held on entry */
    ledger_ref parent;
    ledger_ref accused; /* the misuse record that it has been counted in */
    uint32_t finish;    /* which of its queue's finishes this is */
    uint32_t written;   /* stands in for a count output that the program left out */
    uint8_t doubt_count;
    bool forwarded;
    bool succeeded;
    bool late;          /* the runtime has shut down or been unloaded */
    bool keeps_handles; /* a quirk has found that the releases in the table do not apply */
    bool withheld;      /* the driver must not see it now */
    bool ends_handle;   /* set only under --quarantine */
    bool ends_others;   /* it frees handles that it does not name */
    ledger_ref doubts[MAX_DOUBTS];
};

static inline uintptr_t call_argument(const struct call *call, unsigned n)
{
    return words_argument(call->words, n);
}

static inline uintptr_t call_word(const struct call *call, unsigned word)
{
    return word == RESULT_WORD ? call->result : word == NO_WORD ? 0 : call->words[word];
}

/* Comes back in two registers. */
struct call_exit {
    uintptr_t result;
    void *jump; /* where the call is to go instead, with its arguments untouched */
};

/* The entry code's target. */
struct call_exit call_enter(uintptr_t *words, uint32_t stub);

/* Brackets recording done outside an intercepted call. NULL when there is no recording. */
struct thread *call_begin_recording(void);
void call_end_recording(void);

/*
 * A thread's first call, or a new stack, can take milliseconds to record. If the process ended
 * meanwhile, a release that it had begun would show as a leak, so exit waits for such calls.
 */
void call_mark_slow(void);
void call_await_slow_ones(void);
