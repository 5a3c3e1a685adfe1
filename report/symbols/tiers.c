#include "symbols/tiers.h"

#include "base/text.h"
#include "symbols/symbols.h"

#include <fnmatch.h>
#include <string.h>

#define NODE_NO_INLINING "--no-turbo-inlining"
/* The last two keep Node from leaving a log in the current folder. */
#define NODE_FLAGS                                                          \
    "--perf-basic-prof --interpreted-frames-native-stack " NODE_NO_INLINING \
    " --no-maglev --no-logfile-per-isolate --logfile=/dev/null"

struct machine {
    const char *language; /* NULL if the stack passes through neither */
    const char *module;   /* the runtime's, if it is on the stack */
};

/* Any program may be called node, so V8's functions must show in it too. */
static bool is_in_node(const struct frame *frame)
{
    const char *module = text_base_name(frame->module);
    if (!module)
        return false;
    if (fnmatch("libnode.so.[1-9][0-9]*", module, 0) == 0)
        return true;
    return text_starts_with(module, "node") && frame->function &&
           (text_starts_with(frame->function, "v8::") ||
            text_starts_with(frame->function, "v8impl::") ||
            text_starts_with(frame->function, "Builtins_"));
}

static struct machine find_machine(const struct stack *stack)
{
    struct machine machine = {0};
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        if (is_in_node(frame))
            return (struct machine){"javascript", frame->module};
        if (text_equal(text_base_name(frame->module), "libcoreclr.so"))
            return (struct machine){"dotnet", frame->module};
        if (frame->code != CODE_OTHER)
            machine.language = frame->language;
    }
    return machine;
}

static bool is_nameless(const struct frame *frame)
{
    return !frame->module && !frame->function && !frame->language;
}

/*
 * Whether the frame may be a function of the user's that has no name. V8's map lists every function
 * that it compiles, but not all its stubs. .NET's lacks what was compiled ahead of time.
 */
static bool hides_a_function(const struct frame *frame, struct machine machine, bool has_names)
{
    if (text_equal(frame->function, "Builtins_InterpreterEntryTrampoline"))
        return true;
    return is_nameless(frame) && (!has_names || text_equal(machine.language, "dotnet"));
}

static const struct frame *nameless_frame(const char *language)
{
    struct frame *frame = pool_allocate(1, sizeof *frame);
    frame->language = language;
    symbols_finish_frame(frame);
    return frame;
}

void tiers_even_out(struct stack *stack, size_t *boundary)
{
    struct machine machine = find_machine(stack);
    if (!machine.language)
        return;
    bool has_names = false, has_users_frame = false;
    for (size_t i = 0; i < stack->depth; i++)
        has_names |= stack->frames[i]->code != CODE_OTHER;
    size_t kept = 0, old_boundary = *boundary;
    const struct frame *inner = NULL;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        bool is_repeat = inner && inner->code == CODE_TAKEN_OVER && inner->place == frame->place;
        bool is_machines = frame->code == CODE_OF_RUNTIME || is_nameless(frame) ||
                           (machine.module && text_equal(frame->module, machine.module));
        /* What started the machine is cut off by --depth at another frame in each tier. */
        bool is_start_up = has_users_frame && !frame->language && !frame->file;
        if (i == old_boundary)
            *boundary = kept;
        if (!has_users_frame && hides_a_function(frame, machine, has_names))
            stack->frames[kept++] = nameless_frame(machine.language);
        else if (!is_repeat && !is_machines && !is_start_up &&
                 !(has_users_frame && frame->is_passage))
            stack->frames[kept++] = frame;
        has_users_frame |= kept && stack->frames[kept - 1]->language &&
                           !stack->frames[kept - 1]->is_foreign;
        inner = frame;
    }
    if (!kept)
        stack->frames[kept++] = nameless_frame(machine.language);
    stack->depth = kept;
}

static bool was_given(const struct process *process, const char *flag)
{
    FOR_EACH(word, process->command)
        if (text_equal(*word, flag))
            return true;
    return false;
}

const char *tiers_complaint(const struct stack *stack, const struct process *process)
{
    const struct frame *site = stack_site(stack);
    bool may_have_inlined = site->code == CODE_OPTIMISED || site->code == CODE_TAKEN_OVER;
    if (site->is_one_of_several)
        return "several functions were compiled to the same address in turn, and the perf map does "
               "not say when, so a site names them all";
    if (text_equal(site->language, "javascript") && !site->function)
        return "Node names its JavaScript functions only if it is started as: node " NODE_FLAGS;
    if (text_equal(site->language, "javascript") && may_have_inlined &&
        !was_given(process, NODE_NO_INLINING))
        return "a site is in optimised JavaScript, so the call may be in a function that was "
               "inlined there; to tell, start it as: node " NODE_FLAGS;
    if (text_equal(site->language, "dotnet") && !site->function)
        return ".NET gave no name for a method; set DOTNET_PerfMapEnabled=3, and for code that was "
               "compiled ahead of time also DOTNET_ReadyToRun=0";
    if (text_equal(site->language, "dotnet") && may_have_inlined)
        return "a site is in optimised .NET code, so the call may be in a method that was inlined "
               "there, unless DOTNET_JitNoInline=1 was set";
    if (text_equal(site->language, "mono") && !site->line)
        return "Mono gives lines only if the program is compiled with -debug and started as: "
               "mono --debug";
    return NULL;
}
