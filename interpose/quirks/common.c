#include "handle.h"
#include "quirks.h"

void ends_in_bulk(struct call *call)
{
    call->ends_others = true;
    if (call->succeeded)
        handle_note_bulk_ending(call->function->api);
}

void pitched_allocation(struct call *call)
{
    call->bytes = call_argument(call, 2) * call_argument(call, 3);
}
