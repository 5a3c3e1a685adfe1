/* Turns the stack of a call into a record that all equal stacks share. */
#pragma once

#include "call.h"

struct ledger_stack *stack_capture(struct call *call);

/* Sets the hash of wanted, whose frames are given apart. */
struct ledger_stack *stack_intern(struct ledger_stack *wanted, const uint64_t *frames);

/* NULL once the ledger is out of room. Must be called before any handle is locked. */
static inline struct ledger_stack *stack_of(struct call *call)
{
    return call->stack ? call->stack : (call->stack = stack_capture(call));
}
