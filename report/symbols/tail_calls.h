/* Recovers the frames that tail calls took off the stack, from DWARF's entries for call sites. */
#pragma once

#include "symbols/symbols.h"

/* Where a call arrived: an address in the same module, or else a function's symbol. */
struct arrival {
    uint64_t address;
    const char *symbol;
};

/* The frames between the call that returns to this address and its arrival, innermost first. */
struct frames tail_calls_between(struct map_entry **cache, struct module *module,
                                 uint64_t return_address, struct arrival arrival);
