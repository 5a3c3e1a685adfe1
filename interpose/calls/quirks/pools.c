/*
 * Quirks for handles that do not come from a driver: the blocks of PyTorch's allocator, and the
 * objects that a program declares through refaudit.h.
 */
#include "calls/quirk.h"
#include "handles/amounts/bytes.h"
#include "handles/amounts/refusals.h"
#include "handles/handle.h"
#include "handles/handle_index.h"
#include "ledger/catalog.h"
#include "ledger/notes.h"
#include "stacks/depot.h"

/*
 * All frees share one stack, which has only the allocator's own frame. No report needs the line at
 * which a tensor happened to be freed.
 */
static struct ledger_stack *stack_of_frees(struct operation *operation)
{
    static PER_PROCESS struct ledger_stack *shared;
    const struct ledger_stack *whole = LOAD(shared) ? NULL : stack_of(operation);
    if (whole && whole->depth) {
        struct ledger_stack wanted = {
            .function = whole->function, .flags = STACK_TRUNCATED, .depth = 1};
        STORE(shared, depot_intern(&wanted, whole->frames));
    }
    return LOAD(shared);
}

/* The size is negative for a block that is given back. */
void torch_block(struct call *call)
{
    static const struct effect create = {.kind = EFFECT_NEW, .type = TYPE_torch_memory};
    uintptr_t address = call_argument(call, 0);
    int64_t size = (int64_t)call_argument(call, 1);
    if (call->forwarded || !address)
        return;
    if (size < 0) {
        call->operation.stack = stack_of_frees(&call->operation);
        handle_release(&call->operation, TYPE_torch_memory, address);
        return;
    }
    if (!stack_of(&call->operation))
        return;
    /*
     * The caller is PyTorch's allocator, so the memory that its module gets from the driver is the
     * pool.
     */
    bytes_note_pool_module((uint16_t)(call->operation.stack->frames[0] >> FRAME_SHIFT));
    call->operation.bytes = (uint64_t)size;
    handle_create(&call->operation, &create, address);
}

void torch_out_of_memory(struct call *call)
{
    if (!call->forwarded)
        refusals_add(&call->operation, TYPE_torch_memory, 0);
}

/* Returns TYPE_COUNT where there is nothing to record. */
static unsigned user_type_of(const struct call *call)
{
    const char *name = (const char *)call_argument(call, 0);
    if (call->forwarded || !name || !call_argument(call, 1))
        return TYPE_COUNT;
    unsigned type = catalog_user_type(name);
    if (type == TYPE_COUNT)
        notes_add(NOTE_TOO_MANY_TYPES, name);
    return type;
}

static void mark_segment(struct call *call, uintptr_t address)
{
    static THREAD_LOCAL unsigned likely_type;
    for (unsigned tried = 0; tried < TYPE_COUNT; tried++) {
        unsigned type = (likely_type + tried) % TYPE_COUNT;
        const struct ledger_handle *segment =
            (api_types[type].flags & (TYPE_IS_SIZED | TYPE_IS_VIEW)) == TYPE_IS_SIZED
                ? index_peek(call->operation.cache, type, address).record
                : NULL;
        if (segment && LOAD(segment->count)) {
            bytes_mark_segments(bytes_of(LOAD(segment->gauge)));
            likely_type = type;
            return;
        }
    }
}

void user_create(struct call *call)
{
    unsigned type = user_type_of(call);
    if (type == TYPE_COUNT)
        return;
    if (call_argument(call, 3))
        mark_segment(call, call_argument(call, 3));
    handle_create(&call->operation, &(struct effect){.kind = EFFECT_NEW, .type = (uint8_t)type},
                  call_argument(call, 1));
}

void user_retain(struct call *call)
{
    unsigned type = user_type_of(call);
    if (type != TYPE_COUNT && !handle_retain(&call->operation, type, call_argument(call, 1)))
        handle_adopt(&call->operation, type, call_argument(call, 1));
}

void user_release(struct call *call)
{
    unsigned type = user_type_of(call);
    if (type != TYPE_COUNT)
        handle_release(&call->operation, type, call_argument(call, 1));
}
