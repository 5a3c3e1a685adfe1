#include "calls/effects.h"

#include "base/settings.h"
#include "calls/quirk.h"
#include "calls/runtime.h"
#include "handles/amounts/backlog.h"
#include "handles/amounts/refusals.h"
#include "handles/handle.h"
#include "handles/misuse.h"

#include <string.h>

/*
 * A greater count is taken for garbage, and the array is not read. The driver may reject such a
 * call without reading the array either.
 */
enum {
    MAX_ARRAY = 1 << 24
};

#define LIST_QUIRK(name) name,
static quirk *const quirks[] = {NULL, QUIRKS(LIST_QUIRK)};

static struct handles array_of(const struct call *call, const struct effect *effect)
{
    const uintptr_t *addresses = (const uintptr_t *)call->words[effect->word];
    uint32_t count = (uint32_t)call->words[effect->count_word];
    return (struct handles){addresses, addresses && count <= MAX_ARRAY ? count : 0};
}

inline struct handles effects_inputs(const struct call *call, const struct effect *effect)
{
    if (effect->flags & EFFECT_ARRAY)
        return array_of(call, effect);
    return (struct handles){&call->words[effect->word], 1};
}

static struct handles outputs_of(const struct call *call, const struct effect *effect)
{
    if (effect->word == RESULT_WORD)
        return (struct handles){&call->result, 1};
    if (effect->flags & EFFECT_GIVEN)
        return (struct handles){&call->words[effect->word], 1};
    const uintptr_t *output = (const uintptr_t *)call->words[effect->word];
    if (!(effect->flags & EFFECT_ARRAY))
        return (struct handles){output, output != NULL};
    struct handles handles = array_of(call, effect);
    const uint32_t *written = (const uint32_t *)call_word(call, call->function->written_word);
    if (written && *written < handles.count)
        handles.count = *written;
    return handles;
}

static uint64_t counted_bit(size_t index)
{
    return UINT64_C(1) << (index < 63 ? index : 63);
}

static inline void apply_before(struct call *call, const struct effect *effect, uintptr_t address,
                                size_t index)
{
    switch (effect->kind) {
    case EFFECT_RETAIN:
        if (handle_retain(&call->operation, effect->type, address))
            call->counted |= counted_bit(index);
        break;
    case EFFECT_RELEASE:
        if (!call->keeps_handles && handle_release(&call->operation, effect->type, address))
            call->counted |= counted_bit(index);
        break;
    case EFFECT_BEGIN_FINISH:
        handle_begin_finish(&call->operation, effect, address);
        break;
    default:
        handle_use(&call->operation, effect, address);
    }
}

void effects_before(struct call *call)
{
    const struct api_function *function = call->function;
    call->operation.late = runtime_is_gone(call->target);
    call->operation.bytes = call_word(call, function->bytes_word);
    call->operation.has_callback = call_word(call, function->callback_word);
    call_supply_status(function, call->words, &call->status);
    if (UNLIKELY(LOAD(backlog_is_watching)))
        backlog_note_call(function, call->words);
    if (function->quirk)
        quirks[function->quirk](call);
    for (unsigned e = 0; e < function->before_count; e++) {
        const struct effect *effect = &function->effects[e];
        struct handles handles = effects_inputs(call, effect);
        for (size_t i = 0; i < handles.count; i++)
            if (handles.addresses[i])
                apply_before(call, effect, handles.addresses[i], i);
    }
    for (unsigned e = function->before_count; e < function->effect_count; e++) {
        const struct effect *effect = &function->effects[e];
        if (UNLIKELY(effect->flags & EFFECT_EVEN_ON_FAILURE) && !(effect->flags & EFFECT_ARRAY) &&
            call->words[effect->word])
            call->output_before = *(const uintptr_t *)call->words[effect->word];
        /*
         * Supplies a count output if the program passed none, since nothing else tells how much of
         * the array the driver fills.
         */
        if (UNLIKELY(function->written_word != NO_WORD) && call->words[effect->word] &&
            !call->words[function->written_word])
            call->words[function->written_word] = (uintptr_t)&call->written;
    }
}

/*
 * Corrects the counts once the driver has answered. A retain or release that it refused is taken
 * back, and a retain that it accepted of an unowned handle is added.
 */
static COLD void reconcile(struct call *call, const struct effect *effect)
{
    bool is_late = runtime_says_it_is_gone(call);
    struct handles handles = effects_inputs(call, effect);
    for (size_t i = 0; i < handles.count; i++) {
        uintptr_t address = handles.addresses[i];
        bool counted = call->counted & counted_bit(i);
        if (effect->kind == EFFECT_RETAIN && call->succeeded && address && !counted)
            handle_adopt(&call->operation, effect->type, address);
        else if (effect->kind == EFFECT_RELEASE && is_late && counted)
            misuse_late_release(&call->operation, effect->type, address);
        else if (!call->succeeded && counted)
            handle_undo(&call->operation,
                        effect->kind == EFFECT_RETAIN ? ROLE_RETAIN : ROLE_RELEASE, effect->type,
                        address);
    }
}

static NOINLINE void apply_answer(struct call *call, const struct effect *effect)
{
    const struct api_function *function = call->function;
    const char *answer = (const char *)call->words[effect->word];
    if ((uint32_t)call->words[function->query_word] != effect->query || !answer)
        return;
    size_t size =
        function->size_word == NO_WORD ? sizeof(uintptr_t) : call->words[function->size_word];
    const size_t *answered = (const size_t *)call_word(call, function->answered_word);
    if (answered && *answered < size)
        size = *answered;
    for (size_t at = 0; at + sizeof(uintptr_t) <= size; at += sizeof(uintptr_t)) {
        uintptr_t address;
        memcpy(&address, answer + at, sizeof address);
        if (address)
            handle_lend(&call->operation, effect->type, address);
        /*
         * Without the answer's size, only a list of devices is read past its first handle. No other
         * answer is long, and the rest of the buffer is not ours to read.
         */
        if (!answered && !(api_types[effect->type].flags & TYPE_IS_ONLY_WHEN_CREATED))
            break;
    }
}

static void apply_new(struct call *call, const struct effect *effect)
{
    /* A returned handle counts whatever the status: clLinkProgram can return one with an error. */
    bool despite_failure = effect->word == RESULT_WORD || (effect->flags & EFFECT_EVEN_ON_FAILURE);
    if (!call->succeeded && !despite_failure)
        return;
    struct handles handles = outputs_of(call, effect);
    for (size_t i = 0; i < handles.count; i++) {
        uintptr_t address = handles.addresses[i];
        /*
         * If a call failed and its output has the same value as before, the driver may or may not
         * have written it.
         */
        if (address && !call->succeeded && address == call->output_before &&
            !(effect->flags & EFFECT_ARRAY))
            handle_forget_if_dead(&call->operation, effect->type, address);
        else if (address)
            handle_create(&call->operation, effect, address);
    }
}

static void apply_after(struct call *call, const struct effect *effect)
{
    if (effect->kind == EFFECT_NEW) {
        apply_new(call, effect);
    } else if (call->succeeded && effect->kind == EFFECT_ANSWER) {
        apply_answer(call, effect);
    } else if (call->succeeded) {
        bool lends = effect->kind == EFFECT_LEND;
        struct handles handles = lends ? outputs_of(call, effect) : effects_inputs(call, effect);
        for (size_t i = 0; i < handles.count; i++) {
            if (handles.addresses[i] && lends)
                handle_lend(&call->operation, effect->type, handles.addresses[i]);
            else if (handles.addresses[i])
                handle_note_progress(&call->operation, effect, handles.addresses[i]);
        }
    }
}

static int32_t status_of(const struct call *call)
{
    const int32_t *output = (const int32_t *)call_word(call, call->function->status_word);
    return call->function->result == RESULT_STATUS ? (int32_t)call->result : output ? *output : 0;
}

void effects_note_result(struct call *call, uintptr_t result)
{
    const struct api_function *function = call->function;
    call->result = result;
    call->forwarded = true;
    call->succeeded =
        function->result == RESULT_POINTER && !call_word(call, function->status_word)
            ? result != 0
            : status_of(call) == 0 || status_of(call) == apis[function->api].also_succeeds;
}

/*
 * Records a call that failed for lack of memory or resources, except under --fail-at. An injected
 * failure says nothing about the program's needs, nor does what follows it.
 */
static COLD void note_if_refused(struct call *call)
{
    const struct api_function *function = call->function;
    bool has_no_status = function->result == RESULT_POINTER && function->status_word == NO_WORD;
    if (settings.fail_at || call->cannot_run_out ||
        !(has_no_status ? call->operation.bytes > 0
                        : api_status_among(apis[function->api].runs_out, status_of(call))))
        return;
    unsigned type = TYPE_COUNT;
    for (unsigned e = function->before_count; e < function->effect_count; e++)
        if (function->effects[e].kind == EFFECT_NEW)
            type = function->effects[e].type;
    refusals_add(&call->operation, type, status_of(call));
}

NOINLINE FLATTEN void effects_after(struct call *call)
{
    const struct api_function *function = call->function;
    if (UNLIKELY(call->operation.doubt_count))
        misuse_settle_doubts(&call->operation,
                             api_status_among(apis[function->api].bad_handle, status_of(call)));
    for (unsigned e = 0; UNLIKELY(!call->succeeded || !call->counted) && e < function->before_count;
         e++) {
        const struct effect *effect = &function->effects[e];
        if (effect->kind == EFFECT_RETAIN || effect->kind == EFFECT_RELEASE)
            reconcile(call, effect);
    }
    for (unsigned e = function->before_count; e < function->effect_count; e++)
        apply_after(call, &function->effects[e]);
    if (function->quirk)
        quirks[function->quirk](call);
    if (UNLIKELY(!call->succeeded))
        note_if_refused(call);
}
