/* What the handle records need to know of one call, and what they have to tell it. */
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
    struct ledger_handle *withheld; /* it has put this handle in quarantine */
    uint64_t bytes;
    ledger_ref parent;
    ledger_ref accused; /* the misuse record that it has been counted in */
    uint32_t finish;    /* which of its queue's finishes this is */
    uint8_t doubt_count;
    bool late; /* the runtime has shut down or been unloaded */
    bool has_callback;
    bool ends_handle;
    bool ends_complete_event;
    bool repeats_withheld; /* it releases a handle that is in quarantine */
    ledger_ref doubts[MAX_DOUBTS];
};

/* NULL once the ledger is out of room. Must be called before any handle is locked. */
static inline struct ledger_stack *stack_of(struct operation *operation)
{
    return operation->stack ? operation->stack
                            : (operation->stack = stack_capture(&operation->origin));
}
