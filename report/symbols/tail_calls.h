/* Recovers the frames that tail calls took off the stack, from DWARF's entries for call sites. */
#pragma once

#include "symbols/symbols.h"

/*
 * The function that a call ended up in, after any tail calls. It is given by an address in it, if
 * it is in the caller's module, and otherwise by its symbol.
 */
struct call_target {
    uint64_t address;
    const char *symbol;
};

/*
 * The frames that tail calls removed between the call that returns to this address and the function
 * that it ended up in, innermost first.
 */
struct frames tail_calls_between(struct map_entry **cache, struct module *module,
                                 uint64_t return_address, struct call_target reached);
