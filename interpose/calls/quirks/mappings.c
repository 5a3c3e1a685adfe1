/* OpenCL's maps and unmaps. They are recorded once they have succeeded. */
#include "handles/mappings.h"

#include "calls/quirk.h"
#include "handles/handle_index.h"

static void add(struct call *call, unsigned parent_type, uintptr_t parent, uintptr_t pointer,
                uint64_t bytes)
{
    call->operation.parent =
        parent ? index_peek(call->operation.cache, parent_type, parent).ref : 0;
    call->operation.bytes = bytes;
    mappings_add(&call->operation, pointer);
}

void mapping_of_buffer(struct call *call)
{
    if (call->succeeded)
        add(call, TYPE_cl_mem, call_argument(call, 1), call->result, call_argument(call, 5));
}

void mapping_of_image(struct call *call)
{
    const size_t *region = (const size_t *)call_argument(call, 5),
                 *row_pitch = (const size_t *)call_argument(call, 6);
    if (call->succeeded)
        add(call, TYPE_cl_mem, call_argument(call, 1), call->result,
            region && row_pitch ? *row_pitch * region[1] * region[2] : 0);
}

void mapping_of_shared(struct call *call)
{
    if (call->succeeded)
        add(call, TYPE_cl_svm, 0, call_argument(call, 3), call_argument(call, 4));
}

void mapping_end(struct call *call)
{
    if (call->succeeded)
        mappings_end_one(&call->operation, call_argument(call, 2));
}

void mapping_end_shared(struct call *call)
{
    if (call->succeeded)
        mappings_end_one(&call->operation, call_argument(call, 1));
}

void mapping_free_shared(struct call *call)
{
    if (!call->forwarded && call_argument(call, 1))
        mappings_abandon(&call->operation, call_argument(call, 1));
}
