/*
 * The general path of an intercepted call: decides whether the call is the program's, records it,
 * and forwards it to the driver. shortcut.c is the fast path.
 */
#pragma once

#include "calls/call.h"
#include "process/thread.h"

/* What the entry code is to do next. The structure is returned in two registers. */
struct way_out {
    uintptr_t result;
    void *jump; /* if not NULL, the call is to jump here with its arguments untouched */
};

struct way_out intercept(uintptr_t *words, uint32_t stub);

/* What shortcut.c has already recorded of a call whose outcome it leaves to intercept_finish. */
struct half_done {
    const struct target *target;
    uint32_t ledger;
    ledger_ref parent;
    bool has_counted;
    bool was_complete;
};

uintptr_t intercept_finish(uintptr_t *words, uintptr_t result, struct half_done done);

static inline struct route *intercept_route(struct thread *thread, uintptr_t return_address)
{
    return &thread->routes[(return_address ^ return_address >> 9) % ROUTES];
}
