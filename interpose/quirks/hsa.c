#include "effects.h"
#include "handle.h"
#include "handle_index.h"
#include "quirks.h"

/* hsa_init is counted but returns no handle, so the runtime is given one. */
enum {
    THE_RUNTIME = 1
};

void hsa_start(struct call *call)
{
    static const struct effect start = {EFFECT_NEW, TYPE_hsa_runtime, .flags = EFFECT_SHARED};
    if (call->succeeded)
        handle_create(call, &start, THE_RUNTIME);
}

void hsa_stop(struct call *call)
{
    effects_release_implied(call, TYPE_hsa_runtime, THE_RUNTIME);
    const struct ledger_handle *runtime =
        index_peek(call->thread, TYPE_hsa_runtime, THE_RUNTIME).record;
    if (!runtime || !LOAD(runtime->count))
        ends_in_bulk(call);
}
