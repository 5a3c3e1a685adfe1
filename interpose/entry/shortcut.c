/*
 * The fast path, which the entry code calls first. If a simple call comes from an instruction that
 * has made one before, its binding need not be found nor its table entry interpreted, which halves
 * its cost. As soon as anything unusual turns up, intercept.c takes the call over.
 */
#include "calls/runtime.h"
#include "entry/binding.h"
#include "entry/intercept.h"
#include "handles/amounts/backlog.h"
#include "handles/amounts/due.h"
#include "handles/usual.h"
#include "scan/pauses.h"

struct way_out shortcut(uintptr_t *words, uint32_t stub);

enum {
    LONGEST_ARRAY = 64
};

static inline uintptr_t pass_on(const struct target *target, const uintptr_t *words)
{
    binding_outer = (const struct binding *)target;
    uintptr_t result = forward(target, words);
    binding_outer = NULL;
    return result;
}

static inline struct hinted_stack stack_here(struct thread *thread, const uintptr_t *words,
                                             const struct api_function *function)
{
    return stack_recall((struct stack_origin){&thread->stacks, words, function, NULL});
}

static NOINLINE bool uses_array(struct thread *thread, const uintptr_t *words,
                                const struct effect *effect)
{
    const uintptr_t *addresses = (const uintptr_t *)words[effect->word];
    uint32_t count = (uint32_t)words[effect->count_word];
    ledger_ref ref;
    for (uint32_t i = 0; i < count; i++)
        if (count > LONGEST_ARRAY || !usual_use(&thread->handles, effect->type, addresses[i], &ref))
            return false;
    return true;
}

/* Returns false if the call names a dead handle, or an array that is too long to check here. */
static inline bool uses(struct thread *thread, const uintptr_t *words,
                        const struct api_function *function, ledger_ref *parent)
{
    const struct effect *effect = function->effects;
    for (unsigned left = function->before_count; left; left--, effect++) {
        uintptr_t address = words[effect->word];
        ledger_ref ref = 0;
        if (address && UNLIKELY(effect->flags & EFFECT_ARRAY
                                    ? !uses_array(thread, words, effect)
                                    : !usual_use(&thread->handles, effect->type, address, &ref)))
            return false;
        if (effect->flags & EFFECT_PARENT)
            *parent = ref;
    }
    return true;
}

static inline uintptr_t record_new(uintptr_t *words, uintptr_t result, struct half_done done)
{
    const struct api_function *function = done.target->function;
    const struct effect *effect = &function->effects[function->before_count];
    uintptr_t address = result;
    if (effect->word != RESULT_WORD) {
        if (UNLIKELY(function->result != RESULT_STATUS || (int32_t)result))
            return intercept_finish(words, result, done);
        address = words[effect->word] ? *(const uintptr_t *)words[effect->word] : 0;
    }
    if (!address)
        return effect->word == RESULT_WORD ? intercept_finish(words, result, done) : result;
    /* A callback may have forked, or moved a coroutine to another thread. */
    struct thread *thread = thread_if_ready();
    if (UNLIKELY(!thread || thread->ledger != done.ledger))
        return intercept_finish(words, result, done);
    int saved_errno = *thread->error_number;
    thread_resume_recording();
    struct hinted_stack stack = stack_here(thread, words, function);
    bool is_recorded =
        LIKELY(stack.stack) &&
        usual_create(&thread->handles, stack, effect->type, address, done.parent,
                     function->bytes_word == NO_WORD ? 0 : words[function->bytes_word]);
    thread_pause_recording();
    *thread->error_number = saved_errno;
    return LIKELY(is_recorded) ? result : intercept_finish(words, result, done);
}

static inline bool changes_count(struct thread *thread, const uintptr_t *words,
                                 const struct api_function *function, bool *was_complete)
{
    const struct effect *effect = function->effects;
    uintptr_t address = words[effect->word];
    int saved_errno = *thread->error_number;
    struct hinted_stack stack = stack_here(thread, words, function);
    bool counted =
        LIKELY(stack.stack && address) &&
        (function->shortcut == SHORTCUT_RETAIN
             ? usual_retain(&thread->handles, stack, effect->type, address)
             : usual_release(&thread->handles, stack, effect->type, address, was_complete));
    *thread->error_number = saved_errno;
    return counted;
}

FLATTEN struct way_out shortcut(uintptr_t *words, uint32_t stub)
{
    struct thread *thread = thread_if_ready();
    if (UNLIKELY(!thread))
        return intercept(words, stub);
    const struct route *route = intercept_route(thread, words[RETURN_ADDRESS_WORD]);
    const struct api_function *function = route->function;
    if (UNLIKELY(route->return_address != words[RETURN_ADDRESS_WORD] || route->stub != stub ||
                 route->unloads != LOAD(image_unloads) || LOAD(image_closes_in_flight) ||
                 binding_outer || runtime_is_shut_down(function->api) ||
                 (due_searches() && pauses_may_begin())))
        return intercept(words, stub);

    struct half_done done = {.target = route->target, .ledger = thread->ledger};
    thread_resume_recording();
    done.has_counted = function->shortcut >= SHORTCUT_RETAIN;
    bool is_usual = done.has_counted ? changes_count(thread, words, function, &done.was_complete)
                                     : uses(thread, words, function, &done.parent);
    thread_pause_recording();
    if (UNLIKELY(!is_usual))
        return intercept(words, stub);
    BUMP(thread->record->calls, 1);

    int32_t status = 0;
    if (!done.has_counted) {
        call_supply_status(function, words, &status);
        if (UNLIKELY(LOAD(backlog_is_watching)))
            backlog_note_call(function, words);
    }

    uintptr_t result = pass_on(done.target, words);
    if (function->shortcut == SHORTCUT_NEW)
        result = record_new(words, result, done);
    else if (UNLIKELY((int32_t)result) &&
             (done.has_counted || api_status_among(apis[function->api].runs_out, (int32_t)result)))
        result = intercept_finish(words, result, done);
    return (struct way_out){result, NULL};
}
