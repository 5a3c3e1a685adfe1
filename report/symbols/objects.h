/* Which C++ object made a call: its `this`, from debug information and what the recorder kept. */
#pragma once

#include "symbols/symbols.h"

enum object_answer {
    OBJECT_NONE, /* no method runs in this frame, so its caller may tell */
    OBJECT_UNKNOWN,
    OBJECT_FOUND,
};

/* For the innermost method at the return address, in the frame with this number. */
enum object_answer objects_find(struct module *module, uint64_t return_address,
                                const struct ledger_pointers *pointers, size_t frame,
                                uint64_t *object);

/* The size of that method's class, or 0. */
uint64_t objects_size(struct module *module, uint64_t return_address);
