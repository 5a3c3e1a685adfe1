/* Quirks for OpenCL's maps and unmaps, which are recorded once they have succeeded. */
#include "calls/mappings.h"

#include "calls/quirk.h"
#include "handles/handle_index.h"

/* CL_INVALID_VALUE, which an unmap returns only for a pointer that is not mapped. */
enum {
    INVALID_VALUE = -30
};

static struct operation *on_memory(struct call *call, uintptr_t memory, uint64_t bytes)
{
    struct operation *operation = &call->operation;
    operation->parent = memory ? index_peek(operation->cache, TYPE_cl_mem, memory).ref : 0;
    operation->bytes = bytes;
    return operation;
}

void mapping_of_buffer(struct call *call)
{
    if (call->succeeded)
        mappings_add(on_memory(call, call_argument(call, 1), call_argument(call, 5)), call->result);
}

void mapping_of_image(struct call *call)
{
    const size_t *region = (const size_t *)call_argument(call, 5),
                 *row_pitch = (const size_t *)call_argument(call, 6);
    if (!call->succeeded)
        return;
    uint64_t bytes = region && row_pitch ? *row_pitch * region[1] * region[2] : 0;
    mappings_add(on_memory(call, call_argument(call, 1), bytes), call->result);
}

void mapping_of_shared(struct call *call)
{
    if (call->succeeded)
        mappings_add(on_memory(call, 0, call_argument(call, 4)), call_argument(call, 3));
}

void mapping_end(struct call *call)
{
    if (call->succeeded)
        mappings_end_one(on_memory(call, call_argument(call, 1), 0), call_argument(call, 2));
    else if (call->forwarded && (int32_t)call->result == INVALID_VALUE)
        mappings_reject_unmap(&call->operation, call_argument(call, 2));
}

void mapping_end_shared(struct call *call)
{
    if (call->succeeded)
        mappings_end_one(on_memory(call, 0, 0), call_argument(call, 1));
}

void mapping_free_shared(struct call *call)
{
    if (!call->forwarded && call_argument(call, 1))
        mappings_abandon(&call->operation, call_argument(call, 1));
}
