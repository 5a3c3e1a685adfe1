#include "calls/nccl/late_outputs.h"

#include "handles/handle.h"
#include "handles/handle_index.h"
#include "ledger/notes.h"

enum {
    MOST_OUTPUTS = 1024
};

/* NCCL puts this value at the start of a communicator, and clears it when that is freed. */
#define COMMUNICATOR_MAGIC UINT64_C(0x0280028002800280)

static PER_PROCESS struct {
    uint8_t lock;
    uint32_t count;
    struct late_output {
        uintptr_t place;
        uintptr_t communicator;
        const void *group; /* NULL once NCCL is to write the output in the background */
        const struct api_function *function;
        struct ledger_stack *stack;
        uint8_t type;
    } list[MOST_OUTPUTS];
} awaited;

/* Each thread has its own group, which is known by this variable's address. */
static THREAD_LOCAL char own_group;

static uintptr_t word_at(uintptr_t address)
{
    return address % sizeof(uintptr_t) == 0 && memory_is_readable(address)
               ? LOAD(*(const uintptr_t *)address)
               : 0;
}

static void forget(struct late_output *output)
{
    *output = awaited.list[awaited.count - 1];
    STORE(awaited.count, awaited.count - 1);
}

static void give_up(struct late_output *output)
{
    notes_add(NOTE_OUTPUT_UNSEEN, output->function->name);
    forget(output);
}

/* The handle gets the stack of the call that asked for it. */
static void create(const struct call *call, const struct late_output *output, uintptr_t handle)
{
    struct operation operation = {
        .cache = call->operation.cache, .origin = call->operation.origin, .stack = output->stack};
    if (output->type == TYPE_ncclWindow)
        operation.parent = index_peek(operation.cache, TYPE_ncclComm, output->communicator).ref;
    struct effect effect = {EFFECT_NEW, output->type, .flags = EFFECT_UNLESS_OWNED};
    handle_create(&operation, &effect, handle);
}

void late_outputs_expect(struct call *call, unsigned type, uintptr_t output, bool is_in_group)
{
    struct late_output late = {
        output,         call_argument(call, 0),     is_in_group ? &own_group : NULL,
        call->function, stack_of(&call->operation), (uint8_t)type};
    if (!late.stack)
        return;
    lock_take(&awaited.lock);
    for (uint32_t i = awaited.count; i--;)
        if (awaited.list[i].place == output)
            give_up(&awaited.list[i]);
    /* NCCL may have written the output since the table's effect read it. */
    uintptr_t handle = word_at(output);
    if (handle) {
        create(call, &late, handle);
    } else if (awaited.count == MOST_OUTPUTS) {
        notes_add(NOTE_OUTPUT_UNSEEN, call->function->name);
    } else {
        awaited.list[awaited.count] = late;
        STORE(awaited.count, awaited.count + 1);
    }
    lock_drop(&awaited.lock);
}

void late_outputs_end_group(struct call *call, enum group_outcome outcome)
{
    if (!LOAD(awaited.count))
        return;
    lock_take(&awaited.lock);
    for (uint32_t i = awaited.count; i--;) {
        struct late_output *output = &awaited.list[i];
        if (output->group != &own_group)
            continue;
        if (outcome == GROUP_GOES_ON) {
            output->group = NULL;
            continue;
        }
        /* NCCL has written the output during this very call, so the variable still exists. */
        uintptr_t handle = outcome == GROUP_IS_DONE ? word_at(output->place) : 0;
        if (handle) {
            create(call, output, handle);
            /* This tells the reporter that what was allocated in this call is the handle's. */
            handle_lend(&call->operation, output->type, handle);
        }
        forget(output);
    }
    lock_drop(&awaited.lock);
}

/*
 * The program may have copied the handle and reused the variable, so the value needs confirming:
 * either the program passes it as a communicator, or it points at COMMUNICATOR_MAGIC. A destroyed
 * communicator may keep that mark until the other ranks have been destroyed too, so the mark
 * confirms only a value that has no record.
 */
static bool is_new_communicator(const struct call *call, uintptr_t value, uintptr_t named)
{
    const struct ledger_handle *known =
        index_peek(call->operation.cache, TYPE_ncclComm, value).record;
    if (value == named)
        return !known || !LOAD(known->count);
    return !known && word_at(value) == COMMUNICATOR_MAGIC;
}

void late_outputs_look(struct call *call, uintptr_t named)
{
    if (!LOAD(awaited.count))
        return;
    lock_take(&awaited.lock);
    for (uint32_t i = awaited.count; i--;) {
        struct late_output *output = &awaited.list[i];
        if (output->group)
            continue;
        /* A window is an address on the device, and has no mark that could be read. */
        if (output->type == TYPE_ncclWindow) {
            give_up(output);
            continue;
        }
        uintptr_t value = word_at(output->place);
        if (value && is_new_communicator(call, value, named)) {
            create(call, output, value);
            forget(output);
        }
    }
    lock_drop(&awaited.lock);
}

void late_outputs_give_up(uintptr_t communicator)
{
    if (!LOAD(awaited.count))
        return;
    lock_take(&awaited.lock);
    for (uint32_t i = awaited.count; i--;)
        if (!awaited.list[i].group &&
            (!communicator || awaited.list[i].communicator == communicator))
            give_up(&awaited.list[i]);
    lock_drop(&awaited.lock);
}
