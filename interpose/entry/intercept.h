/* Takes any call from its stub, down through the records and the driver, and back. */
#pragma once

#include "calls/call.h"
#include "process/thread.h"

/* Comes back in two registers. */
struct way_out {
    uintptr_t result;
    void *jump; /* where the call is to go instead, with its arguments untouched */
};

struct way_out intercept(uintptr_t *words, uint32_t stub);

/* What a shortcut has done of a call whose outcome it cannot record itself. */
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
