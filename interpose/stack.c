#include "stack.h"

#include "catalog.h"
#include "python.h"
#include "script_stack.h"
#include "session.h"
#include "settings.h"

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
            stack->flags == wanted->flags &&
            memcmp(stack->frames, frames, wanted->depth * sizeof *frames) == 0)
            return stack;
        ref = stack->next;
    }
    return NULL;
}

static struct ledger_stack *add(const struct ledger_stack *wanted, const uint64_t *frames)
{
    if (!depot.buckets)
        STORE(depot.buckets, memory_map(BUCKETS * sizeof *depot.buckets));
    if (!depot.buckets) {
        session_stop(TROUBLE_MEMORY, ENOMEM);
        return NULL;
    }
    ledger_ref *bucket = &depot.buckets[wanted->hash % BUCKETS];
    struct ledger_stack *stack = find(*bucket, wanted, frames);
    ledger_ref ref =
        stack ? 0 : ledger_allocate(NULL, sizeof *stack + wanted->depth * sizeof *frames);
    if (!ref)
        return stack;
    stack = ledger_at(ref);
    struct ledger_stack record = *wanted;
    record.head = stack->head;
    record.self = ref;
    record.next = *bucket;
    *stack = record;
    memcpy(stack->frames, frames, wanted->depth * sizeof *frames);
    ledger_publish(&stack->head, LEDGER_STACK, 0);
    STORE(*bucket, ref);
    return stack;
}

SELDOM struct ledger_stack *stack_intern(struct ledger_stack *wanted, const uint64_t *frames)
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

/* The interpreter takes other paths as it specialises a line, which must not split that line's
 * site. */
static void add_interpreter_frame(struct ledger_stack *stack, uint64_t *frames, bool is_evaluator)
{
    if (!stack->depth || frames[stack->depth - 1] >> FRAME_SHIFT != FRAME_INTERPRETER)
        frames[stack->depth++] = (uint64_t)FRAME_INTERPRETER << FRAME_SHIFT;
    frames[stack->depth - 1] += is_evaluator;
}

static SELDOM void describe(const struct call *call, struct ledger_stack *stack)
{
    const struct unwound_stack *unwound = &call->thread->unwinder.stack;
    size_t count = unwound->depth;
    const uint64_t boundary = (uint64_t)FRAME_BOUNDARY << FRAME_SHIFT;
    uint64_t *frames = call->thread->frames;
    struct image *image = NULL;
    uint64_t module = FRAME_NO_MODULE;
    if (count > settings.depth) {
        stack->flags |= STACK_TRUNCATED;
        count = settings.depth;
    }
    for (size_t i = 0; i < count; i++) {
        uintptr_t inside = unwound->frames[i].address - 1;
        if (elf_is_own_code(inside)) {
            if (call->outer && (!stack->depth || frames[stack->depth - 1] != boundary)) {
                frames[stack->depth++] = boundary;
                stack->within = catalog_function(call->outer->function);
            }
            continue;
        }
        if (image != unwound->frames[i].image) {
            image = unwound->frames[i].image;
            module = image->elf.end ? catalog_module(image) : FRAME_NO_MODULE;
        }
        if (code_range_holds(image->exit_function, inside))
            stack->flags |= STACK_AT_EXIT;
        if (image->python_evaluator.size && python_attach(image)) {
            stack->flags |= STACK_IN_PYTHON;
            if (image->is_only_python) {
                add_interpreter_frame(stack, frames,
                                      code_range_holds(image->python_evaluator, inside));
                continue;
            }
        }
        uintptr_t value = inside + 1 - (module ? image->elf.bias : 0);
        frames[stack->depth++] = module << FRAME_SHIFT | (value & FRAME_VALUE_MASK);
    }
}

static SELDOM struct ledger_stack *capture_afresh(const struct call *call, uint32_t context,
                                                  const struct ledger_stack *recalled)
{
    struct thread *thread = call->thread;
    call_mark_slow();
    struct ledger_stack wanted = {.function = catalog_function(call->function)};
    unwinder_run(&thread->unwinder, call->words, settings.depth + 1);
    describe(call, &wanted);
    struct ledger_stack *stack = wanted.function ? stack_intern(&wanted, thread->frames) : NULL;
    if (stack && !recalled)
        memo_consider(&thread->memos, call->words, context, stack, &thread->unwinder.stack);
    else if (stack && stack != recalled)
        session_stop(TROUBLE_STACK_MISMATCH, 0);
    return stack;
}

struct ledger_stack *stack_capture(struct call *call)
{
    uint32_t context = api_function_id(call->function);
    if (call->outer)
        context |= (api_function_id(call->outer->function) + 1U) << 16;
    struct ledger_stack *stack = memo_recall(&call->thread->memos, call->words, context);
    if (UNLIKELY(!stack || settings.verify_stacks))
        stack = capture_afresh(call, context, stack);
    if (stack && UNLIKELY(stack->flags & STACK_IN_PYTHON))
        stack = script_stack_extend(call, stack);
    return stack;
}
