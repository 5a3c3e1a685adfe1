#include "process/injection.h"

#include "base/settings.h"
#include "calls/effects.h"
#include "common/fail_at.h"
#include "handles/handle_index.h"
#include "handles/misuse.h"
#include "process/exit_report.h"
#include "process/hip_failure.h"
#include "stacks/identity.h"

#include <stdlib.h>

enum {
    BUCKETS = 1024,
    MOST_INSPECTED = 1024,
};

struct known_stack {
    struct known_stack *next;
    const struct ledger_stack *stack;
    struct ledger_attempt *attempt;
    bool is_meant;
};

static PER_PROCESS struct {
    uint8_t lock;
    uint32_t calls_meant;
    struct fail_at spec;
    struct ledger_attempt *failed;
    struct known_stack **buckets;
} injection;

static THREAD_LOCAL bool has_failed_here;

static bool is_listed(uint64_t identity)
{
    for (char *next = (char *)injection.spec.place - 1; *next == '#' || *next == ',';)
        if (strtoull(next + 1, &next, 16) == identity)
            return true;
    return false;
}

/*
 * Adds a ledger_attempt for a new stack, and decides whether --fail-at means that stack. If
 * --fail-at lists identities, other stacks get no record, which saves the reporter work.
 */
static void describe(struct known_stack *known)
{
    uint64_t identity = stack_identity(known->stack);
    if (injection.spec.is_by_identity && !is_listed(identity))
        return;
    ledger_ref ref = ledger_allocate(NULL, sizeof *known->attempt);
    if (!ref)
        return;
    known->attempt = ledger_at(ref);
    known->attempt->stack = known->stack->self;
    known->attempt->identity = identity;
    ledger_publish(&known->attempt->head, LEDGER_ATTEMPT, 0);
    known->is_meant =
        injection.spec.is_by_identity || (*injection.spec.call && exit_report_asks_about_failure());
}

static struct known_stack *learn(const struct ledger_stack *stack)
{
    if (!injection.buckets && !(injection.buckets = memory_keep(BUCKETS * sizeof(void *))))
        return NULL;
    struct known_stack **bucket = &injection.buckets[mix(stack->self) % BUCKETS], *known = *bucket;
    while (known && known->stack != stack)
        known = known->next;
    if (known || !(known = memory_keep(sizeof *known)))
        return known;
    *known = (struct known_stack){.next = *bucket, .stack = stack};
    *bucket = known;
    describe(known);
    return known;
}

static void mark(struct ledger_attempt *attempt, uint8_t flag)
{
    __atomic_or_fetch(&attempt->head.tag, flag, __ATOMIC_RELEASE);
}

static bool is_wanted(const struct api_function *function)
{
    return strcmp(settings.fail_at, FAIL_AT_LIST) == 0 ||
           ((*injection.spec.call || fail_at_parse(&injection.spec, settings.fail_at)) &&
            strcmp(injection.spec.call, function->name) == 0);
}

static bool is_to_fail(struct call *call)
{
    if (!call->function->failure || !stack_of(&call->operation))
        return false;
    lock_take(&injection.lock);
    struct known_stack *known =
        !injection.failed && is_wanted(call->function) ? learn(call->operation.stack) : NULL;
    if (known && known->attempt && known->attempt->calls < UINT32_MAX)
        known->attempt->calls++;
    bool fails = known && known->is_meant && ++injection.calls_meant == injection.spec.occurrence;
    if (fails) {
        mark(known->attempt, ATTEMPT_FAILED);
        STORE(injection.failed, known->attempt);
        has_failed_here = true;
    }
    lock_drop(&injection.lock);
    return fails;
}

/*
 * Whether the call is part of the program's clean-up after the failure. Calls from other threads or
 * from exit handlers are not.
 */
static bool is_reaction(const struct call *call)
{
    return has_failed_here && !(call->operation.stack->flags & STACK_AT_EXIT);
}

static void note_ending(const struct ledger_handle *handle)
{
    ledger_ref gauge = LOAD(handle->gauge);
    ledger_ref made = gauge ? ((const struct ledger_gauge *)ledger_at(gauge))->stack : 0;
    lock_take(&injection.lock);
    if (made && (!injection.failed->oldest_ended || made < injection.failed->oldest_ended))
        injection.failed->oldest_ended = made;
    lock_drop(&injection.lock);
}

/*
 * Passing a null handle is a defined error that clean-up code relies on, so it is no misuse. The
 * exception is a null event in a wait, since the wait is then skipped.
 */
static bool is_wait(const struct api_function *function, const struct effect *effect)
{
    return (api_types[effect->type].flags & TYPE_IS_COMPLETES) &&
           ((effect->flags & EFFECT_ARRAY) ||
            function->effects[function->effect_count - 1].kind == EFFECT_AWAIT);
}

static void inspect_handle(struct call *call, const struct effect *effect, uintptr_t address)
{
    const struct ledger_handle *handle =
        address ? index_peek(call->operation.cache, effect->type, address).record : NULL;
    bool is_release = effect->kind == EFFECT_RELEASE;
    if (handle && is_release && LOAD(handle->count) == 1 && is_reaction(call))
        note_ending(handle);
    if (!handle && (address || is_wait(call->function, effect)) &&
        !(api_types[effect->type].flags & TYPE_IS_ONLY_WHEN_CREATED))
        misuse_never_made(&call->operation,
                          is_release ? MISUSE_OVER_RELEASE : MISUSE_USE_AFTER_RELEASE,
                          effect->type);
}

static void follow(struct call *call)
{
    const struct api_function *function = call->function;
    for (const struct effect *effect = function->effects;
         effect && effect < function->effects + function->effect_count; effect++) {
        if ((effect->kind == EFFECT_NEW || effect->kind == EFFECT_RELEASE) && is_reaction(call))
            mark(injection.failed, ATTEMPT_WENT_ON);
        if (effect >= function->effects + function->before_count)
            continue;
        struct handles handles = effects_inputs(call, effect);
        for (size_t i = 0; i < handles.count && i < MOST_INSPECTED; i++)
            inspect_handle(call, effect, handles.addresses[i]);
    }
}

COLD enum injection_step injection_consider(struct call *call)
{
    if (!LOAD(injection.failed))
        return is_to_fail(call) ? INJECTION_FAILS : INJECTION_NONE;
    if (stack_of(&call->operation))
        follow(call);
    ADD(injection.failed->in_flight, 1);
    return INJECTION_FOLLOWS;
}

/* In a batch that may partly fail, null marks each handle that was not made. */
static void clear_batch(const struct call *call)
{
    const struct api_function *function = call->function;
    for (unsigned e = function->before_count; e < function->effect_count; e++) {
        const struct effect *effect = &function->effects[e];
        if ((effect->flags & EFFECT_ARRAY) && (effect->flags & EFFECT_EVEN_ON_FAILURE))
            for (uint32_t i = 0; i < (uint32_t)call->words[effect->count_word]; i++)
                ((uintptr_t *)call->words[effect->word])[i] = 0;
    }
}

/* This stays a separate function with this name, so that a debugger can break on it. */
__attribute__((used)) COLD uintptr_t refaudit_fail_call(const struct call *call)
{
    const struct api_function *function = call->function;
    int32_t *status = (int32_t *)call_word(call, function->status_word);
    if (status)
        *status = function->failure;
    clear_batch(call);
    if (function->api == API_hip)
        hip_failure_imitate(call);
    return function->result == RESULT_STATUS ? (uintptr_t)(intptr_t)function->failure : 0;
}

COLD void injection_returned(void)
{
    if (LOAD(injection.failed))
        SUBTRACT(injection.failed->in_flight, 1);
}

void injection_note_exit_call(void)
{
    if (LOAD(injection.failed) && ledger_current())
        mark(injection.failed, ATTEMPT_CALLED_EXIT);
}
