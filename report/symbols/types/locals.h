/*
 * Finds where the local variables in a thread's frames lay, at a search for holders or during a
 * recorded call.
 */
#pragma once

#include "symbols/types/type_index.h"

struct live_frame {
    struct module *module; /* may be NULL */
    uint64_t return_address;
    uint64_t stack_pointer;
    uint64_t top;
};

typedef LIST(struct variable) variable_list;

/*
 * The frames are given innermost first, and the variables are returned outermost first. Their
 * addresses are those in the checked process.
 */
variable_list locals_of(const struct live_frame *frames, size_t count);

/* A variable during a recorded call, or each piece of one that an optimiser has split up. */
struct local {
    struct variable variable;
    uint64_t value; /* of its first word; 0 if unknown */
    /*
     * Stands in for the variable's address, which it may not have. A pointer to the variable that
     * was optimised away has this as its `value`.
     */
    uint64_t key;
    bool is_in_register;
    /* How many functions, inlined ones too, lie between the variable's function and the call. */
    unsigned caller;
    bool is_piece;
    bool is_parameter;
    bool is_this;
};

typedef LIST(struct local) local_list;

local_list locals_during(const struct live_frame *frames, size_t count,
                         const struct ledger_call *call);

/* The value of a callee-saved register in one of those frames, or 0. `number` is DWARF's. */
uint64_t locals_register(const struct live_frame *frames, size_t frame,
                         const struct ledger_call *call, uint64_t number);
