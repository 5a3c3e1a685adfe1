#include "stacks/stack.h"

#include "base/settings.h"
#include "ledger/catalog.h"
#include "stacks/depot.h"
#include "stacks/pointers.h"
#include "stacks/python.h"
#include "stacks/unwinder_choice.h"

/*
 * Set once this thread has begun to exit. It is part of a memo's context, since a stack that is cut
 * short looks the same before and during exit.
 */
static THREAD_LOCAL uint32_t exit_mark;

void stack_begin_exit(void)
{
    exit_mark = 1U << 31;
}

/*
 * Merges a run of the Python interpreter's native frames into one. The interpreter takes other
 * paths as it specialises a line, and that must not split the line's site in two.
 */
static void add_interpreter_frame(struct ledger_stack *stack, uint64_t *frames, bool is_evaluator)
{
    if (!stack->depth || frames[stack->depth - 1] >> FRAME_SHIFT != FRAME_INTERPRETER)
        frames[stack->depth++] = (uint64_t)FRAME_INTERPRETER << FRAME_SHIFT;
    frames[stack->depth - 1] += is_evaluator;
}

static NOINLINE void describe(const struct stack_origin *origin, struct ledger_stack *stack)
{
    const struct unwound_stack *unwound = &origin->cache->unwinder.stack;
    size_t count = unwound->depth;
    const uint64_t boundary = (uint64_t)FRAME_BOUNDARY << FRAME_SHIFT;
    uint64_t *frames = origin->cache->frames;
    struct image *image = NULL;
    uint64_t module = FRAME_NO_MODULE;
    if (count > settings.depth) {
        stack->flags |= STACK_TRUNCATED | (exit_mark ? STACK_AT_EXIT : 0);
        count = settings.depth;
    }
    /*
     * A framework's native frames may fill the whole depth, and hide the interpreter's. Look for
     * Python frames anyway, since the script's line is what the user needs.
     */
    if ((stack->flags & STACK_TRUNCATED) && python_is_attached())
        stack->flags |= STACK_IN_PYTHON;
    const struct api *upper = origin->within ? &apis[origin->within->api] : NULL;
    if (upper && upper->is_layer && upper->lists_handles && upper != &apis[origin->function->api])
        stack->flags |= STACK_BENEATH_LAYER;
    for (size_t i = 0; i < count; i++) {
        uintptr_t inside = unwound->frames[i].address - 1;
        if (elf_is_own_code(inside)) {
            if (origin->within && (!stack->depth || frames[stack->depth - 1] != boundary)) {
                frames[stack->depth++] = boundary;
                stack->within = catalog_function(origin->within);
            }
            continue;
        }
        if (!image || image != unwound->frames[i].image) {
            image = unwound->frames[i].image;
            module = image->elf.end ? catalog_module(image) : FRAME_NO_MODULE;
            /* Record the virtual machine's module, so the reporter knows who generated the code. */
            struct image *machine = image->elf.end ? NULL : image_of_machine();
            if (machine)
                catalog_module(machine);
            if ((machine ? machine : image)->machine == MACHINE_MONO &&
                !(stack->flags & STACK_IN_PYTHON))
                stack->flags |= STACK_IN_MONO;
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
    const struct image *machine = image_of_machine();
    bool may_be_called_by_machine = (image && !image->elf.end) || (stack->flags & STACK_TRUNCATED);
    if (machine && machine->machine == MACHINE_JAVA && may_be_called_by_machine &&
        !(stack->flags & (STACK_IN_PYTHON | STACK_AT_EXIT)))
        stack->flags |= STACK_IN_JAVA;
}

static NOINLINE struct ledger_stack *capture_afresh(const struct stack_origin *origin,
                                                    uint32_t context,
                                                    const struct ledger_stack *recalled)
{
    struct stack_cache *cache = origin->cache;
    exit_delay_begin();
    struct ledger_stack wanted = {.function = catalog_function(origin->function)};
    bool by_libunwind = unwinder_choice_run(&cache->unwinder, origin->words);
    wanted.flags = (uint16_t)(cache->unwinder.stack.end << STACK_END_SHIFT |
                              (by_libunwind ? STACK_BY_LIBUNWIND : 0));
    describe(origin, &wanted);
    struct ledger_stack *stack = wanted.function ? depot_intern(&wanted, cache->frames) : NULL;
    if (wanted.self)
        pointers_keep(wanted.self, origin->words, &cache->unwinder.stack);
    /* wanted.self is set only for a new stack, so libunwind checks each stack once. */
    if (wanted.self && settings.verify_stacks && !by_libunwind &&
        unwinder_choice_disagrees(&cache->unwinder.stack, origin->words))
        ledger_stop(TROUBLE_UNWINDERS_DIFFER, 0);
    if (stack && !recalled)
        memo_consider(&cache->memos, origin->words, context, stack, &cache->unwinder.stack);
    else if (stack && stack != recalled)
        ledger_stop(TROUBLE_STACK_MISMATCH, 0);
    return stack;
}

static NOINLINE struct hinted_stack complete(const struct stack_origin *origin, uint32_t context,
                                             struct memo *memo)
{
    struct ledger_stack *stack = memo ? memo->stack : NULL;
    if (!stack || settings.verify_stacks)
        stack = capture_afresh(origin, context, stack);
    if (stack && (stack->flags & STACK_IN_MONO))
        stack = mono_extend_stack(&origin->cache->mono, stack);
    else if (stack && (stack->flags & (STACK_IN_PYTHON | STACK_IN_JAVA)))
        stack = script_stack_extend(&origin->cache->script, stack);
    origin->cache->no_hint = (struct stack_hint){0};
    return (struct hinted_stack){stack, memo && !memo->is_in_script ? &memo->hint
                                                                    : &origin->cache->no_hint};
}

struct hinted_stack stack_recall(struct stack_origin origin)
{
    uint32_t context = origin.function->id | exit_mark;
    if (origin.within)
        context |= (origin.within->id + 1U) << 16;
    struct memo *memo = memo_recall(&origin.cache->memos, origin.words, context);
    if (LIKELY(memo && !(memo->is_in_script | settings.verify_stacks)))
        return (struct hinted_stack){memo->stack, &memo->hint};
    return complete(
        &(struct stack_origin){origin.cache, origin.words, origin.function, origin.within}, context,
        memo);
}

NOINLINE struct ledger_stack *stack_capture(const struct stack_origin *origin)
{
    return stack_recall(*origin).stack;
}
