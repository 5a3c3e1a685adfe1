#include "stacks/depot.h"

#include <errno.h>
#include <string.h>

enum {
    BUCKETS = 1 << 17
};

static PER_PROCESS struct {
    uint8_t lock;
    ledger_ref *buckets;
} depot;

static struct ledger_stack *find(ledger_ref ref, const struct ledger_stack *wanted,
                                 const uint64_t *frames)
{
    while (ref) {
        struct ledger_stack *stack = ledger_at(ref);
        if (stack->hash == wanted->hash && stack->function == wanted->function &&
            stack->within == wanted->within && stack->depth == wanted->depth &&
            (LOAD(stack->flags) & ~STACK_MADE_ORDERED_QUEUE) == wanted->flags &&
            memcmp(stack->frames, frames, wanted->depth * sizeof *frames) == 0)
            return stack;
        ref = stack->next;
    }
    return NULL;
}

static struct ledger_stack *add(struct ledger_stack *wanted, const uint64_t *frames)
{
    if (!depot.buckets)
        STORE(depot.buckets, memory_map(BUCKETS * sizeof *depot.buckets));
    if (!depot.buckets) {
        ledger_stop(TROUBLE_MEMORY, ENOMEM);
        return NULL;
    }
    ledger_ref *bucket = &depot.buckets[wanted->hash % BUCKETS];
    struct ledger_stack *stack = find(*bucket, wanted, frames);
    ledger_ref ref =
        stack ? 0 : ledger_allocate(NULL, sizeof *stack + wanted->depth * sizeof *frames);
    if (!ref)
        return stack;
    stack = ledger_at(ref);
    wanted->self = ref;
    struct ledger_stack record = *wanted;
    record.head = stack->head;
    record.next = *bucket;
    *stack = record;
    memcpy(stack->frames, frames, wanted->depth * sizeof *frames);
    ledger_publish(&stack->head, LEDGER_STACK, 0);
    STORE(*bucket, ref);
    return stack;
}

NOINLINE struct ledger_stack *depot_intern(struct ledger_stack *wanted, const uint64_t *frames)
{
    uint64_t hash = wanted->function;
    for (size_t i = 0; i < wanted->depth; i++)
        hash = (hash << 7 | hash >> 57) + frames[i] * UINT64_C(0x9e3779b97f4a7c15);
    wanted->hash = (uint32_t)mix(hash ^ (hash >> 29));

    ledger_ref *buckets = LOAD(depot.buckets);
    struct ledger_stack *stack =
        buckets ? find(LOAD(buckets[wanted->hash % BUCKETS]), wanted, frames) : NULL;
    if (stack)
        return stack;
    lock_take(&depot.lock);
    stack = add(wanted, frames);
    lock_drop(&depot.lock);
    return stack;
}
