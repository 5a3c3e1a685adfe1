/*
 * An operation is one call as the code in handles/ sees it. It carries what that code needs to know
 * about the call, and what it found out for the caller.
 */
#pragma once

#include "handles/handle_cache.h"
#include "stacks/stack.h"

enum {
    MAX_DOUBTS = 4
};

struct operation {
    struct handle_cache *cache;
    struct stack_origin origin;
    struct ledger_stack *stack;     /* unwound when first needed */
    struct ledger_handle *withheld; /* the handle that this call has put in quarantine */
    uint64_t bytes;
    ledger_ref parent;
    ledger_ref accused; /* the misuse record that this call has been counted in */
    uint32_t finish;    /* for a call that finishes a queue: its number among that queue's */
    uint8_t doubt_count;
    bool late; /* the runtime has shut down or been unloaded */
    bool has_callback;
    bool ends_handle;
    bool ends_complete_event;
    bool repeats_withheld; /* the call releases a handle that is in quarantine already */
    ledger_ref doubts[MAX_DOUBTS];
};

/*
 * Returns the call's stack, or NULL once the ledger is out of room. It must first be called before
 * any handle is locked.
 */
static inline struct ledger_stack *stack_of(struct operation *operation)
{
    return operation->stack ? operation->stack
                            : (operation->stack = stack_capture(&operation->origin));
}
