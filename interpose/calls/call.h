/* The state of one intercepted call, whichever way it reached the recorder. */
#pragma once

#include "calls/forward.h"
#include "handles/operation.h"

struct call {
    struct operation operation;
    uintptr_t *words;
    const struct api_function *function;
    const struct target *target;
    uintptr_t result;
    uint64_t counted;        /* a bit for each retain or release that changed a count */
    uintptr_t output_before; /* what an even-on-failure output held on entry */
    uint32_t written;        /* stands in for a count output that the program left out */
    int32_t status;          /* stands in for a status output that the program left out */
    bool forwarded;
    bool succeeded;
    bool keeps_handles;  /* a quirk has found that the releases in the table do not apply */
    bool cannot_run_out; /* a quirk has found that a failure does not mean a lack of resources */
    bool ends_others;    /* the call frees handles that are not among its arguments */
};

/* Clears the call piece by piece. Clearing it whole takes a string instruction that costs 7 ns. */
static inline void call_begin(struct call *call, const struct target *target, uintptr_t *words)
{
    struct operation *operation = &call->operation;
    __builtin_memset(&operation->stack, 0,
                     offsetof(struct operation, doubts) - offsetof(struct operation, stack));
    __builtin_memset(&call->result, 0, sizeof *call - offsetof(struct call, result));
    call->words = words;
    call->function = target->function;
    call->target = target;
}

static inline uintptr_t call_argument(const struct call *call, unsigned n)
{
    return words_argument(call->words, n);
}

static inline uintptr_t call_word(const struct call *call, unsigned word)
{
    return word == RESULT_WORD ? call->result : word == NO_WORD ? 0 : call->words[word];
}

/*
 * Supplies a status output if the program passed none, since only the status tells a lack of memory
 * from another failure.
 */
static inline void call_supply_status(const struct api_function *function, uintptr_t *words,
                                      int32_t *status)
{
    if (function->status_word != NO_WORD && !words[function->status_word])
        words[function->status_word] = (uintptr_t)status;
}
