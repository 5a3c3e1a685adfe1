#include "effects.h"
#include "quirks.h"
#include "session.h"

static uintptr_t primary_contexts[256];

/* Whether the newest version that the table knows would have been given the same function. */
static bool is_known_version(const struct call *call, const void *found)
{
    if ((int32_t)call_argument(call, 2) <= apis[API_cuda].newest)
        return true;
    void *known = NULL;
    int32_t outcome;
    uintptr_t words[FIRST_STACK_WORD] = {call_argument(call, 0), (uintptr_t)&known,
                                         (uintptr_t)apis[API_cuda].newest, call_argument(call, 3),
                                         (uintptr_t)&outcome};
    return (int32_t)call_forward(call->binding, words) == 0 && known == found;
}

void cuda_look_up(struct call *call)
{
    const char *name = (const char *)call_argument(call, 0);
    void **found = (void **)call_argument(call, 1);
    const struct api_function *function =
        call->succeeded && name && found && *found ? api_find_function(name) : NULL;
    if (!function || (int32_t)call_argument(call, 2) < function->since)
        return;
    if (is_known_version(call, *found))
        *found = binding_wrap(function, *found);
    else
        session_note(NOTE_UNKNOWN_ABI, name);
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
