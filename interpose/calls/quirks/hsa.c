/* Quirks that count hsa_init and hsa_shut_down as references to the HSA runtime. */
#include "calls/quirk.h"
#include "handles/handle.h"
#include "handles/handle_index.h"

/* Calls of hsa_init are counted like references, but return no handle, so this stands for one. */
enum {
    THE_RUNTIME = 1
};

void hsa_start(struct call *call)
{
    static const struct effect start = {EFFECT_NEW, TYPE_hsa_runtime, .flags = EFFECT_SHARED};
    if (call->succeeded)
        handle_create(&call->operation, &start, THE_RUNTIME);
    /* Without a device, hsa_init says that it is out of resources. */
    call->cannot_run_out = true;
}

void hsa_stop(struct call *call)
{
    quirk_release_implied(call, TYPE_hsa_runtime, THE_RUNTIME);
    const struct ledger_handle *runtime =
        index_peek(call->operation.cache, TYPE_hsa_runtime, THE_RUNTIME).record;
    if (!runtime || !LOAD(runtime->count))
        ends_in_bulk(call);
}
