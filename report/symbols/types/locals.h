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
