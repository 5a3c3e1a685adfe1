/* Quirks for NCCL: its groups of calls, and the handles that belong to a communicator. */
#include "calls/nccl/late_outputs.h"
#include "calls/quirk.h"
#include "handles/handle.h"
#include "handles/handle_index.h"

/* These values are copied from nccl.h, so that the build does not need that header. */
enum {
    SPLIT_NOCOLOR = -1,
    IN_PROGRESS = 7,
};

static THREAD_LOCAL uint32_t group_depth;

void nccl_group_start(struct call *call)
{
    if (call->succeeded)
        group_depth++;
}

void nccl_group_end(struct call *call)
{
    if (!call->forwarded || !group_depth || --group_depth)
        return;
    late_outputs_end_group(call, !call->succeeded                       ? GROUP_FAILED
                                 : (int32_t)call->result == IN_PROGRESS ? GROUP_GOES_ON
                                                                        : GROUP_IS_DONE);
    late_outputs_look(call, 0);
}

void nccl_look_for_outputs(struct call *call)
{
    late_outputs_look(call, call_argument(call, 0));
}

/*
 * A non-blocking call may return plain success, so only an empty output shows that the communicator
 * is still to come.
 */
void nccl_shrink(struct call *call)
{
    if (!call->forwarded)
        nccl_look_for_outputs(call);
    else if (call->succeeded)
        late_outputs_expect(call, TYPE_ncclComm, call_argument(call, 3), group_depth);
}

void nccl_split(struct call *call)
{
    if (!call->forwarded || (int32_t)call_argument(call, 1) != SPLIT_NOCOLOR)
        nccl_shrink(call);
}

/* Outside a group, an empty output may also mean that the communicator supports no windows. */
void nccl_register_window(struct call *call)
{
    if (!call->forwarded)
        nccl_look_for_outputs(call);
    else if (call->succeeded && (group_depth || (int32_t)call->result == IN_PROGRESS))
        late_outputs_expect(call, TYPE_ncclWindow, call_argument(call, 3), group_depth);
}

/* Whether a registration covers the buffer. Its structure begins with the bounds of its pages. */
static bool covers(uintptr_t registration, uintptr_t buffer)
{
    const uintptr_t *bounds = (const uintptr_t *)registration;
    return registration % sizeof *bounds == 0 && memory_is_readable(registration) &&
           memory_is_readable((uintptr_t)&bounds[1]) && bounds[0] <= buffer && buffer < bounds[1] &&
           (bounds[0] | bounds[1]) % 4096 == 0;
}

/*
 * A buffer inside a registered one gets the same handle again. For host memory, NCCL 2.30 succeeds
 * but leaves the output as it was. So an unchanged output counts only if it covers the buffer.
 */
void nccl_register(struct call *call)
{
    static const struct effect create = {EFFECT_NEW, TYPE_ncclRegistration, .flags = EFFECT_SHARED};
    const uintptr_t *output = (const uintptr_t *)call_argument(call, 3);
    if (!call->forwarded) {
        nccl_look_for_outputs(call);
        call->output_before = memory_is_readable((uintptr_t)output) ? *output : 0;
    } else if (call->succeeded && output && *output &&
               (*output != call->output_before || covers(*output, call_argument(call, 1)))) {
        handle_create(&call->operation, &create, *output);
    }
}

static void release_children(struct call *call, ledger_ref communicator)
{
    for (ledger_ref ref = 0; (ref = ledger_next(ref, LEDGER_HANDLE));) {
        const struct ledger_handle *child = ledger_at(ref);
        if (LOAD(child->parent) == communicator && !(handle_flags(child) & HANDLE_SUPERSEDED))
            for (uint32_t count = LOAD(child->count); count; count--)
                handle_release(&call->operation, child->head.tag, child->address);
    }
}

/* NCCL frees a communicator's registrations and windows with it. */
void nccl_destroy(struct call *call)
{
    uintptr_t address = call_argument(call, 0);
    if (!address)
        return;
    if (call->forwarded) {
        late_outputs_look(call, 0);
        late_outputs_give_up(address);
        return;
    }
    late_outputs_look(call, address);
    struct found_handle found = index_peek(call->operation.cache, TYPE_ncclComm, address);
    if (found.record && LOAD(found.record->count))
        release_children(call, found.ref);
    else /* The communicator may be a late output, which must not be recorded once destroyed. */
        late_outputs_give_up(0);
}
