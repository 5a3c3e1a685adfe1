#include "symbols/jit/tiers.h"

#include "base/text.h"
#include "model/machines.h"
#include "symbols/symbols.h"

static bool is_nameless(const struct frame *frame)
{
    return !frame->module && !frame->function && !frame->language;
}

/*
 * Whether the frame may be a function of the user's that has no name. V8's map lists every function
 * that it compiles, but not all its stubs. .NET's lacks what was compiled ahead of time.
 */
static bool hides_a_function(const struct frame *frame, const char *language, bool has_names)
{
    if (text_equal(frame->function, "Builtins_InterpreterEntryTrampoline"))
        return true;
    return is_nameless(frame) && (!has_names || text_equal(language, "dotnet"));
}

static const struct frame *nameless_frame(const char *language)
{
    struct frame *frame = pool_allocate(1, sizeof *frame);
    frame->language = language;
    frame->is_managed = true;
    symbols_finish_frame(frame);
    return frame;
}

static bool is_machines_own(const struct frame *frame)
{
    return frame->code == CODE_OF_RUNTIME || (frame->is_managed && frame->only_forwards);
}

void tiers_even_out(struct stack *stack, size_t *boundary)
{
    const char *language = stack->machine ? stack->machine->tiered_language : NULL;
    if (!language)
        return;
    bool has_names = stack->language, is_past_user = false;
    size_t kept = 0, old_boundary = *boundary;
    const struct frame *inner = NULL;
    stack->language = NULL;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        bool is_repeat = inner && inner->code == CODE_TAKEN_OVER && inner->place == frame->place;
        /*
         * Drop the native frames that started the virtual machine, since --depth cuts them off at a
         * different frame in each tier.
         */
        bool is_start_up =
            is_past_user && !frame->language && (!frame->file || frame->only_forwards);
        inner = frame;
        if (i == old_boundary)
            *boundary = kept;
        if (!is_past_user && hides_a_function(frame, language, has_names))
            frame = nameless_frame(language);
        else if (is_repeat || is_start_up || is_machines_own(frame))
            continue;
        stack->frames[kept++] = frame;
        is_past_user |= frame->language && !frame->is_foreign;
        if (!stack->language)
            stack->language = frame->language;
    }
    if (!kept)
        stack->frames[kept++] = nameless_frame(stack->language = language);
    stack->depth = kept;
}

static bool was_given(const struct process *process, const char *flag)
{
    FOR_EACH(word, process->command)
        if (text_equal(*word, flag))
            return true;
    return false;
}

void tiers_complain(struct stack *stack, const struct process *process)
{
    const struct frame *site = stack_site(stack);
    bool may_have_inlined = site->code == CODE_OPTIMISED || site->code == CODE_TAKEN_OVER;
    if (site->is_one_of_several)
        stack->complaint = "several functions were compiled to the same address in turn, and the "
                           "runtime does not say when, so a site names them all";
    else if (stack->machine && site->language && !site->function)
        stack->complaint = stack->machine->to_get_names;
    else if (may_have_inlined && text_equal(site->language, "dotnet"))
        stack->complaint = "a site is in optimised .NET code, so the call may be in a method that "
                           "was inlined there, unless DOTNET_JitNoInline=1 was set";
    else if (may_have_inlined && !was_given(process, "--no-turbo-inlining"))
        stack->complaint = "a site is in optimised JavaScript, so the call may be in a function "
                           "that was inlined there; to tell, run node with " NODE_WITHOUT_INLINING;
    else if (text_equal(site->language, "mono") && !site->line)
        stack->complaint = "Mono gives lines only for a program that is compiled with -debug and "
                           "run with mono --debug";
}
