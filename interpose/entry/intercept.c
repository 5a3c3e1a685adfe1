#include "entry/intercept.h"

#include "base/settings.h"
#include "calls/driver_calls.h"
#include "calls/effects.h"
#include "calls/quarantine.h"
#include "entry/binding.h"
#include "entry/driver_tables.h"
#include "entry/lookups.h"
#include "entry/unknown_functions.h"
#include "handles/amounts/due.h"
#include "handles/handle_index.h"
#include "handles/misuse.h"
#include "ledger/notes.h"
#include "process/injection.h"
#include "process/session.h"
#include "process/thread.h"
#include "scan/pauses.h"

#include <errno.h>
#include <string.h>

static THREAD_LOCAL struct {
    struct image *last_caller;
    int *error_number;
} own;

static bool program_uses_tables;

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
 * Whether the runtime is calling one of its own entry points. Such a call is not the program's, but
 * a callback's call is. A callback's tail call also has a return address in the runtime, but that
 * address follows an indirect call. A call through a driver's table is always indirect, so it is
 * taken for a callback's only if the program uses such tables.
 */
static bool is_runtime_own(const struct binding *binding, const struct image *caller,
                           uintptr_t return_address)
{
    const struct api_function *function = binding->target.function;
    if (UNLIKELY(image_implements(caller, function->api)) &&
        (binding->is_slot ? caller != binding->target.provider || !LOAD(program_uses_tables)
                          : follows_direct_call(return_address)))
        return true;
    const struct binding *outer = binding_outer;
    /*
     * The recorder has forwarded this call, and a loader is passing it on through the driver's
     * table.
     */
    if (UNLIKELY(binding->is_slot) &&
        (elf_is_own_code(return_address) ||
         (outer && !outer->is_slot && outer->target.function == function)))
        return true;
    if (LIKELY(!outer) || outer->target.function->api != function->api)
        return false;
    if (elf_is_own_code(return_address))
        return outer->target.function->callback_word == NO_WORD ||
               outer->target.function == function;
    /* A layer between the program and the loader passes the same call on. */
    return outer->target.function == function && outer != binding &&
           outer->target.provider == caller && !image_implements(caller, function->api);
}

static bool changes_programs_count(const struct api_function *function, const uintptr_t *words)
{
    struct thread *thread = ledger_current() ? thread_begin_recording() : NULL;
    if (!thread)
        return false;
    bool changes = false;
    for (unsigned i = 0; i < function->before_count; i++) {
        const struct effect *effect = &function->effects[i];
        if ((effect->kind != EFFECT_RETAIN && effect->kind != EFFECT_RELEASE) ||
            (effect->flags & EFFECT_ARRAY))
            continue;
        const struct ledger_handle *handle =
            index_peek(&thread->handles, effect->type, words[effect->word]).record;
        changes |= handle && LOAD(handle->count);
    }
    thread_end_recording();
    return changes;
}

/*
 * Whether a driver makes this call for itself. Where the stack cannot tell, a call that retains or
 * releases one of the program's handles counts as the program's.
 */
static NOINLINE bool is_driver_own(const struct binding *binding, struct image *caller,
                                   const uintptr_t *words)
{
    const struct api_function *function = binding->target.function;
    enum call_maker maker = driver_calls_find_maker(&(struct call_source){
        words, function, binding_outer ? binding_outer->target.function : NULL, caller,
        binding->is_slot, follows_direct_call(words[RETURN_ADDRESS_WORD])});
    if (maker == MADE_BY_PROGRAM ||
        (maker == MADE_BY_EITHER && changes_programs_count(function, words)))
        return false;
    /* The driver may lend the program what it makes, at the address of a dead handle. */
    for (unsigned i = function->before_count; i < function->effect_count; i++)
        if (function->effects[i].kind == EFFECT_NEW)
            misuse_expect_unseen_creates(function->api);
    return true;
}

static inline void let_exit_go_on(void)
{
    if (UNLIKELY(is_delaying_exit) && !recording_depth)
        exit_delay_end();
}

static COLD void note_unknown_abi(const struct image *provider)
{
    static THREAD_LOCAL const struct image *noted;
    static THREAD_LOCAL uint32_t noted_in;
    if ((noted && noted == provider && noted_in == ledger_current()) || !thread_begin_recording())
        return;
    notes_add(NOTE_UNKNOWN_ABI, provider->elf.path);
    noted = provider;
    noted_in = ledger_current();
    thread_end_recording();
}

/*
 * What must be kept while a call is intercepted: chiefly errno, which the program must find as it
 * left it, and the ledger that the call began in.
 */
struct call_context {
    const struct binding *binding;
    int *error_number;
    int entry_errno;
    uint32_t ledger;
    uint32_t stub;
    uint32_t unloads;  /* image_unloads, as it was before the binding was found */
    bool maker_varies; /* the next call from this instruction may be a driver's */
};

static inline uintptr_t record_outcome(struct call *call, const struct call_context *context)
{
    int exit_errno = *context->error_number;
    /* A callback may have forked, or moved a coroutine to another thread. */
    struct thread *thread =
        LIKELY(context->ledger == ledger_current()) ? thread_begin_recording() : NULL;
    if (LIKELY(thread)) {
        call->operation.cache = &thread->handles;
        call->operation.origin.cache = &thread->stacks;
        effects_after(call);
        thread_end_recording();
    }
    if (LIKELY(thread) && UNLIKELY(due_searches() & DUE_FOR_REFUSAL) && !binding_outer)
        pauses_take(call->words);
    *context->error_number = exit_errno;
    return call->result;
}

/*
 * Imitating a failure may call the runtime. binding_outer is set so that any calls that follow from
 * that count as made inside the failed call.
 */
static COLD uintptr_t fail(const struct binding *binding, const struct call *call)
{
    const struct binding *outer = binding_outer;
    binding_outer = binding;
    uintptr_t result = refaudit_fail_call(call);
    binding_outer = outer;
    return result;
}

static inline uintptr_t record(struct call *call, struct call_context context)
{
    const struct api_function *function = call->function;
    enum injection_step step =
        UNLIKELY(settings.fail_at) ? injection_consider(call) : INJECTION_NONE;
    effects_before(call);
    thread_end_recording();

    bool is_admitted = LIKELY(!settings.quarantine) || quarantine_admit(call);
    *context.error_number = context.entry_errno;
    effects_note_result(call, UNLIKELY(function->table_word != NO_WORD) ? lookups_fill_table(call)
                              : UNLIKELY(step == INJECTION_FAILS) ? fail(context.binding, call)
                              : is_admitted ? binding_forward(context.binding, call->words)
                                            : 0);
    if (UNLIKELY(step == INJECTION_FOLLOWS))
        injection_returned();
    if (UNLIKELY(function->function_word != NO_WORD)) {
        int exit_errno = *context.error_number;
        lookups_wrap_result(call);
        *context.error_number = exit_errno;
    }
    if (UNLIKELY(function->shows_table))
        driver_tables_watch(function);
    return record_outcome(call, &context);
}

static inline uintptr_t record_or_pass(uintptr_t *words, struct call_context context, bool is_own)
{
    struct thread *thread = is_own ? NULL : thread_begin_recording();
    if (UNLIKELY(!thread)) {
        let_exit_go_on();
        if (!is_own && !recording_depth)
            quarantine_flush();
        *context.error_number = context.entry_errno;
        return binding_forward(context.binding, words);
    }
    const struct api_function *function = context.binding->target.function;
    struct call call;
    call_begin(&call, &context.binding->target, words);
    call.operation.cache = &thread->handles;
    call.operation.origin = (struct stack_origin){
        &thread->stacks, words, function, binding_outer ? binding_outer->target.function : NULL};
    context.ledger = thread->ledger;
    BUMP(thread->record->calls, !function->is_poll);
    if (function->shortcut && !binding_outer && !settings.changes_calls &&
        !settings.logs_operations && !context.maker_varies && !target_is_unloaded(call.target))
        *intercept_route(thread, words[RETURN_ADDRESS_WORD]) = (struct route){
            words[RETURN_ADDRESS_WORD], context.stub, context.unloads, call.target, function};
    return record(&call, context);
}

/*
 * Forwards a call that lists platforms. That is no reason to start a ledger, nor to call a run
 * checked.
 */
static COLD uintptr_t list_platforms(const struct binding *binding, const uintptr_t *words,
                                     bool is_own)
{
    let_exit_go_on();
    uintptr_t result = binding_forward(binding, words);
    if (!is_own && !binding_outer) {
        driver_tables_watch(binding->target.function);
        session_note_listing(binding->target.function->name, (int32_t)result);
    }
    return result;
}

static inline bool is_for_other_device(const struct api_function *function, const uintptr_t *words)
{
    return function->device_word != NO_WORD &&
           !api_status_among(apis[function->api].devices, (uint8_t)words[function->device_word]);
}

/*
 * Whether a layer is calling another of its own functions, as hipsolverDnCreate calls
 * hipsolverCreate. What the inner call makes belongs to the call that the program made.
 */
static inline bool is_within_same_layer(const struct api_function *function)
{
    const struct api_function *outer = binding_outer ? binding_outer->target.function : NULL;
    return outer && outer != function && outer->api == function->api && apis[outer->api].is_layer;
}

NOINLINE FLATTEN struct way_out intercept(uintptr_t *words, uint32_t stub)
{
    if (UNLIKELY(!own.error_number))
        own.error_number = &errno;
    struct call_context context = {.error_number = own.error_number,
                                   .entry_errno = *own.error_number};

    image_catch_up();
    context.stub = stub;
    context.unloads = LOAD(image_unloads);
    uintptr_t return_address = words[RETURN_ADDRESS_WORD];
    struct image *caller = own.last_caller;
    if (UNLIKELY(!caller || !image_holds(caller, return_address)))
        caller = own.last_caller = image_at(return_address);
    context.binding = stub & POOL_STUB_BIT ? LOAD(binding_pool[stub - POOL_STUB_BIT])
                                           : binding_of_export(caller, stub);
    if (UNLIKELY(context.binding->has_unknown_abi)) {
        if (context.binding->unknown_name)
            unknown_functions_note_call(context.binding, words);
        else
            note_unknown_abi(context.binding->target.provider);
        *context.error_number = context.entry_errno;
        return (struct way_out){.jump = context.binding->target.address};
    }
    if (UNLIKELY(is_for_other_device(context.binding->target.function, words))) {
        *context.error_number = context.entry_errno;
        return (struct way_out){.jump = context.binding->target.address};
    }
    if (UNLIKELY(driver_modules_need_update(context.binding->target.provider))) {
        /* This can be slow, so exit waits until the call is recorded or known to need no record. */
        exit_delay_begin();
        driver_modules_update(context.binding->target.provider);
    }
    context.maker_varies =
        driver_calls_may_include(caller, context.binding->target.function->api, return_address);
    bool is_own = is_runtime_own(context.binding, caller, return_address) ||
                  (UNLIKELY(context.maker_varies) && is_driver_own(context.binding, caller, words));
    if (UNLIKELY(LOAD(caller->imports_watched_in) != LOAD(caller->loads)) && !is_own)
        unknown_functions_watch_imports(caller);
    if (UNLIKELY(is_own) && is_within_same_layer(context.binding->target.function)) {
        let_exit_go_on();
        *context.error_number = context.entry_errno;
        return (struct way_out){.jump = context.binding->target.address};
    }
    if (UNLIKELY(context.binding->is_slot) && !is_own && !binding_outer &&
        !LOAD(program_uses_tables))
        STORE(program_uses_tables, true);
    if (UNLIKELY(context.binding->target.function->shows_table) &&
        !context.binding->target.function->effect_count) {
        *context.error_number = context.entry_errno;
        return (struct way_out){list_platforms(context.binding, words, is_own), NULL};
    }
    if (LIKELY(ledger_current()) && UNLIKELY(due_searches()) && !is_own && !binding_outer)
        pauses_take(words);
    if (UNLIKELY(settings.follow) && !is_own)
        pauses_find_slots(words, binding_outer);
    return (struct way_out){record_or_pass(words, context, is_own), NULL};
}

NOINLINE uintptr_t intercept_finish(uintptr_t *words, uintptr_t result, struct half_done done)
{
    struct call call;
    call_begin(&call, done.target, words);
    call.operation.origin = (struct stack_origin){NULL, words, call.function, NULL};
    call.operation.parent = done.parent;
    call.operation.bytes = call_word(&call, call.function->bytes_word);
    call.operation.ends_complete_event = done.was_complete;
    call.counted = done.has_counted;
    effects_note_result(&call, result);
    return record_outcome(&call,
                          &(struct call_context){.error_number = &errno, .ledger = done.ledger});
}
