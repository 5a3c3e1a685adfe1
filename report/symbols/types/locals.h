/* Where the local variables of a thread's frames lay when it was searched. */
#pragma once

#include "symbols/types/type_index.h"

struct live_frame {
    struct module *module; /* may be NULL */
    uint64_t return_address;
    uint64_t stack_pointer;
    uint64_t top;
};

typedef LIST(struct variable) variable_list;

/* The frames are innermost first, and the result outermost first. Addresses are the process's. */
variable_list locals_of(const struct live_frame *frames, size_t count);

/* A variable during a recorded call, or each piece of one that an optimiser has split up. */
struct local {
    struct variable variable;
    uint64_t value; /* of its first word; 0 if unknown */
    uint64_t
        key; /* stands for its address, even if it has none; a pointer to it then has this value */
    bool is_in_register;
    unsigned caller; /* how many functions lie between it and the call, inlined ones too */
    bool is_piece;
    bool is_parameter;
    bool is_this;
};

typedef LIST(struct local) local_list;

local_list locals_during(const struct live_frame *frames, size_t count,
                         const struct ledger_call *call);

/* What a register that calls preserve held in one of those frames, by DWARF's number; or 0. */
uint64_t locals_register(const struct live_frame *frames, size_t frame,
                         const struct ledger_call *call, uint64_t number);
