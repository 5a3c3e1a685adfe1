/*
 * Finds which C++ object made a call. It works out `this` from the debug information, and from the
 * registers and stack words that the recorder saved.
 */
#pragma once

#include "symbols/symbols.h"

enum object_answer {
    OBJECT_NONE, /* no method runs in this frame, so try its caller */
    OBJECT_UNKNOWN,
    OBJECT_FOUND,
};

/* Finds `this` of the innermost method at the return address. `frame` counts from the innermost. */
enum object_answer objects_find(struct module *module, uint64_t return_address,
                                const struct ledger_pointers *pointers, size_t frame,
                                uint64_t *object);

/* The size of that method's class, or 0. */
uint64_t objects_size(struct module *module, uint64_t return_address);
