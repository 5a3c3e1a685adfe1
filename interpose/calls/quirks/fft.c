/* Quirks for cuFFT, whose plans are 32-bit numbers. The tables expect a handle to fill a word. */
#include "calls/quirk.h"
#include "handles/handle.h"

void cufft_create(struct call *call)
{
    static const struct effect create = {.kind = EFFECT_NEW, .type = TYPE_cufftHandle};
    const uint32_t *plan = (const uint32_t *)call_argument(call, 0);
    if (call->succeeded && *plan)
        handle_create(&call->operation, &create, *plan);
}

void cufft_destroy(struct call *call)
{
    uint32_t plan = (uint32_t)call_argument(call, 0);
    if (plan)
        quirk_release_implied(call, TYPE_cufftHandle, plan);
}
