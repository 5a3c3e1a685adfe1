/* Quirks, and a helper for quirks, that are not specific to one API. */
#include "calls/quirk.h"
#include "calls/runtime.h"
#include "handles/handle.h"
#include "handles/handle_index.h"

void ends_in_bulk(struct call *call)
{
    call->ends_others = true;
    if (call->succeeded)
        handle_note_bulk_ending(call->function->api);
}

void pitched_allocation(struct call *call)
{
    call->operation.bytes = call_argument(call, 2) * call_argument(call, 3);
}

void quirk_release_implied(struct call *call, unsigned type, uintptr_t address)
{
    if (!call->forwarded)
        call->counted = handle_release(&call->operation, type, address);
    else if (call->counted && !call->succeeded && !runtime_says_it_is_gone(call))
        handle_undo(&call->operation, ROLE_RELEASE, type, address);
}

/*
 * The first argument receives a part, such as a kernel, of the handle in the second. The search for
 * holders then looks for that part too.
 */
void gives_part(struct call *call)
{
    struct ledger_handle *whole =
        call->succeeded ? index_peek(call->operation.cache, call->function->effects->type,
                                     call_argument(call, 1))
                              .record
                        : NULL;
    if (whole)
        STORE(whole->extent.part, *(const uintptr_t *)call_argument(call, 0));
}
