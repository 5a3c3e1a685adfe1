#include "calls/quirk.h"
#include "calls/runtime.h"

/* The loader counts its users, and unloads its adapters with the last. */
static uint32_t users;

void unified_runtime_start(struct call *call)
{
    if (call->succeeded && ADD(users, 1))
        runtime_set_shut_down(API_unified_runtime, false);
}

void unified_runtime_stop(struct call *call)
{
    call->ends_others = true;
    if (call->succeeded && LOAD(users) && SUBTRACT(users, 1) == 0)
        runtime_set_shut_down(API_unified_runtime, true);
}

/* An adapter's objects go with its last reference. */
void unified_runtime_release_adapter(struct call *call)
{
    call->ends_others = true;
}
