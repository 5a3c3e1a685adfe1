#include "call.h"

#include "effects.h"
#include "entry_points.h"
#include "quarantine.h"
#include "session.h"
#include "settings.h"

#include <errno.h>
#include <string.h>

static THREAD_LOCAL struct {
    struct image *last_caller;
    /* Left stale by an exception or longjmp, so it is trusted only with other evidence. */
    const struct binding *outer;
    int *error_number;
    bool is_recording;
    bool is_slow;
} own;
static PER_PROCESS uint32_t slow_calls;

static bool follows_direct_call(uintptr_t return_address)
{
    const uint8_t *code = (const uint8_t *)return_address;
#ifdef __aarch64__
    return (code[-1] & 0xfc) == 0x94; /* bl */
#else
    /* An indirect call can also have 0xe8 five bytes back, but not with a nearby displacement. */
    int32_t displacement;
    memcpy(&displacement, code - 4, sizeof displacement);
    return (code[-5] == 0xe8 && elf_contains(&own.last_caller->elf,
                                             return_address + (uintptr_t)(intptr_t)displacement)) ||
           (code[-6] == 0xff && code[-5] == 0x15);
#endif
}

/*
 * A runtime's calls to its own entry points are not the program's. A callback's calls are, even a
 * tail call, whose return address lies in the runtime: but after an indirect call.
 */
static bool is_runtime_own(const struct binding *binding, const struct image *caller,
                           uintptr_t return_address)
{
    const struct api_function *function = binding->function;
    if (UNLIKELY(image_implements(caller, function->api)) && follows_direct_call(return_address))
        return true;
    const struct binding *outer = own.outer;
    if (LIKELY(!outer) || outer->function->api != function->api)
        return false;
    if (elf_is_own_code(return_address))
        return outer->function->callback_word == NO_WORD || outer->function == function;
    /* A layer between the program and the loader passes the same call on. */
    return outer->function == function && outer != binding && outer->provider == caller &&
           !image_implements(caller, function->api);
}

void call_mark_slow(void)
{
    if (!own.is_slow)
        ADD(slow_calls, 1);
    own.is_slow = true;
}

void call_await_slow_ones(void)
{
    wait_for_zero(&slow_calls);
}

static COLD struct thread *attach_thread(void)
{
    call_mark_slow();
    struct thread *thread = thread_attach();
    if (!thread)
        call_end_recording();
    return thread;
}

static inline struct thread *begin_recording(void)
{
    if (UNLIKELY(own.is_recording)) {
        session_stop(TROUBLE_REENTERED, 0);
        return NULL;
    }
    own.is_recording = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    struct thread *thread = thread_own;
    return LIKELY(thread && thread->session == session_current()) ? thread : attach_thread();
}

struct thread *call_begin_recording(void)
{
    return begin_recording();
}

void call_end_recording(void)
{
    if (UNLIKELY(own.is_slow)) {
        own.is_slow = false;
        SUBTRACT(slow_calls, 1);
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    own.is_recording = false;
}

static bool has_succeeded(const struct call *call)
{
    switch (call->function->result) {
    case RESULT_STATUS:
        return (int32_t)call->result == 0;
    case RESULT_POINTER: {
        const int32_t *status = (const int32_t *)call_word(call, call->function->status_word);
        return status ? *status == 0 : call->result != 0;
    }
    default:
        return true;
    }
}

static inline uintptr_t forward_inside(const struct binding *binding, const uintptr_t *words)
{
    const struct binding *outer = own.outer;
    own.outer = binding;
    uintptr_t result = call_forward(binding, words);
    own.outer = outer;
    return result;
}

static COLD void note_unknown_abi(const struct binding *binding)
{
    static THREAD_LOCAL const struct image *noted;
    static THREAD_LOCAL uint32_t noted_in;
    if ((noted == binding->provider && noted_in == session_current()) || !begin_recording())
        return;
    session_note(NOTE_UNKNOWN_ABI, binding->provider->elf.path);
    noted = binding->provider;
    noted_in = session_current();
    call_end_recording();
}

static inline uintptr_t record_outcome(struct call *call, int *error_number, bool only_creates)
{
    int exit_errno = *error_number;
    /* A callback may have forked, or moved a coroutine to another thread. */
    if (LIKELY(call->thread->session == session_current()) && (call->thread = begin_recording())) {
        if (only_creates)
            effects_create_simple(call);
        else
            effects_after(call);
        call_end_recording();
    }
    *error_number = exit_errno;
    return call->result;
}

static SELDOM FLATTEN uintptr_t record(struct call *call, int *error_number, int entry_errno)
{
    const struct api_function *function = call->function;
    BUMP(call->thread->record->calls, 1);
    effects_before(call);
    call_end_recording();

    if (UNLIKELY(settings.quarantine))
        quarantine_make_way(call);
    *error_number = entry_errno;
    if (UNLIKELY(function->table_word != NO_WORD))
        call->result = entry_points_fill_table(call);
    else if (LIKELY(!call->withheld))
        call->result = forward_inside(call->binding, call->words);

    call->forwarded = true;
    call->succeeded = has_succeeded(call);
    if (UNLIKELY(function->function_word != NO_WORD)) {
        int exit_errno = *error_number;
        entry_points_wrap_result(call);
        *error_number = exit_errno;
    }
    return record_outcome(call, error_number, false);
}

/* Most calls are of this sort, and skipping the general loops saves a fifth of their cost. */
static inline uintptr_t record_simple(struct call *call, int *error_number, int entry_errno)
{
    const struct api_function *function = call->function;
    BUMP(call->thread->record->calls, 1);
    effects_before_simple(call);
    call_end_recording();

    *error_number = entry_errno;
    call->result = forward_inside(call->binding, call->words);
    call->forwarded = true;
    call->succeeded = has_succeeded(call);
    bool went_well = call->succeeded && !call->doubt_count;
    if (LIKELY(went_well) && function->effect_count > function->before_count)
        return record_outcome(call, error_number, true);
    /* A retain that was not counted is of a handle that has yet to be adopted. */
    if (LIKELY(went_well && (call->counted || function->effects->kind != EFFECT_RETAIN)))
        return call->result;
    return record_outcome(call, error_number, false);
}

static inline uintptr_t intercept(const struct binding *binding, uintptr_t *words, bool is_own,
                                  int *error_number, int entry_errno)
{
    struct thread *thread = is_own ? NULL : begin_recording();
    if (UNLIKELY(!thread)) {
        if (!is_own && !own.is_recording)
            quarantine_flush();
        *error_number = entry_errno;
        return forward_inside(binding, words);
    }
    struct call call = {.words = words,
                        .function = binding->function,
                        .binding = binding,
                        .outer = own.outer,
                        .thread = thread};
    if (call.function->is_simple && LIKELY(!settings.quarantine))
        return record_simple(&call, error_number, entry_errno);
    return record(&call, error_number, entry_errno);
}

FLATTEN struct call_exit call_enter(uintptr_t *words, uint32_t stub)
{
    if (UNLIKELY(!own.error_number))
        own.error_number = &errno;
    int *error_number = own.error_number, entry_errno = *error_number;

    image_catch_up();
    uintptr_t return_address = words[RETURN_ADDRESS_WORD];
    struct image *caller = own.last_caller;
    if (UNLIKELY(!caller || !image_holds(caller, return_address)))
        caller = own.last_caller = image_at(return_address);
    const struct binding *binding = stub & POOL_STUB_BIT ? LOAD(binding_pool[stub - POOL_STUB_BIT])
                                                         : binding_of_export(caller, stub);
    if (UNLIKELY(binding->has_unknown_abi)) {
        note_unknown_abi(binding);
        *error_number = entry_errno;
        return (struct call_exit){.jump = binding->target};
    }
    bool is_own = is_runtime_own(binding, caller, return_address);
    return (struct call_exit){intercept(binding, words, is_own, error_number, entry_errno), NULL};
}
