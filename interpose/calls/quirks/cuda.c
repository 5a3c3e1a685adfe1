#include "calls/quirk.h"

static uintptr_t primary_contexts[256];

/* A primary context is retained by its handle, but released by its device's number. */
void cuda_retain_primary(struct call *call)
{
    uint32_t device = (uint32_t)call_argument(call, 1);
    if (call->succeeded && device < COUNT_OF(primary_contexts))
        STORE(primary_contexts[device], *(const uintptr_t *)call_argument(call, 0));
}

void cuda_release_primary(struct call *call)
{
    uint32_t device = (uint32_t)call_argument(call, 0);
    if (device < COUNT_OF(primary_contexts) && LOAD(primary_contexts[device]))
        quirk_release_implied(call, TYPE_CUcontext, LOAD(primary_contexts[device]));
    ends_in_bulk(call);
}
