/*
 * Decides whether a call is one that a driver makes for itself, as ROCm's OpenCL driver does in
 * HSA. The program can neither see nor release what such a call makes.
 */
#pragma once

#include "calls/driver_modules.h"

enum call_maker {
    MADE_BY_PROGRAM,
    MADE_BY_DRIVER,
    /*
     * The stack cannot tell: a driver's call through a pointer looks the same as a tail call at the
     * end of one of the program's callbacks.
     */
    MADE_BY_EITHER,
};

struct call_source {
    const uintptr_t *words;
    const struct api_function *function;
    const struct api_function *within; /* the intercepted call that this one runs inside */
    struct image *caller;
    bool is_slot;   /* the call came through a driver's dispatch table */
    bool is_direct; /* the calling instruction names its target, or the variable that holds it */
};

/* A quick test. If it returns false, the call is the program's. */
static inline bool driver_calls_may_include(const struct image *caller, unsigned api,
                                            uintptr_t return_address)
{
    return (LOAD(caller->role.drives) | LOAD(caller->role.helps)) >> api & 1 ||
           elf_is_own_code(return_address);
}

enum call_maker driver_calls_find_maker(const struct call_source *source);

/* Notes that a module has been given a pointer to this function. */
void driver_calls_note_pointer(const struct image *holder, const struct api_function *function);
