#include "effects.h"
#include "quirks.h"

#include <string.h>

enum {
    FIRST_64_BIT_VERSION = 3020
};

static uintptr_t primary_contexts[256];

void cuda_look_up(struct call *call)
{
    const char *name = (const char *)call_argument(call, 0);
    void **found = (void **)call_argument(call, 1);
    const struct api_function *function =
        call->succeeded && name && found ? api_find_function(name) : NULL;
    /* The first versions of the memory functions have 32-bit pointers and sizes. */
    if (function && (strncmp(name, "cuMem", strlen("cuMem")) != 0 ||
                     (int)call_argument(call, 2) >= FIRST_64_BIT_VERSION))
        *found = binding_wrap(function, *found);
}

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
        effects_release_implied(call, TYPE_CUcontext, LOAD(primary_contexts[device]));
    ends_in_bulk(call);
}
