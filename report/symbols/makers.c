#include "symbols/makers.h"

#include "base/text.h"
#include "model/apis.h"
#include "symbols/go/go_frames.h"
#include "symbols/source.h"

static const char *const *own_patterns;
static size_t own_count;

void makers_set_own(const char *const *patterns, size_t count)
{
    own_patterns = patterns;
    own_count = count;
}

bool makers_is_users(const struct frame *frame)
{
    for (size_t i = 0; i < own_count; i++)
        if (text_matches(own_patterns[i], frame->module ? frame->module : frame->file))
            return true;
    return !frame->is_foreign && (frame->is_program || frame->language || source_exists(frame));
}

/*
 * Whether the frame only passes the call on. A runtime does so with calls of its own API, but it is
 * itself the maker of the calls that it makes to a lower API.
 */
static bool passes_on(const struct frame *frame, const struct stack *stack)
{
    const char *module = text_base_name(frame->module);
    if (frame->only_forwards || (!frame->module && !frame->language) ||
        text_equal(frame->function, stack->call) || apis_fact(API_LIBRARY, stack->api, module))
        return true;
    if (go_frames_acts_for_caller(frame, stack))
        return true;
    if (stack->bypassed_api && apis_fact(API_LIBRARY, stack->bypassed_api, module))
        return true;
    return apis_fact(API_LIBRARY, NULL, module) && !frame->is_runtime &&
           !apis_fact(API_DRIVER, NULL, module);
}

static bool is_called_by_runtime(const struct stack *stack, const char *api)
{
    /*
     * The lower API's loader may come between. If that is linked statically, its frames are in the
     * runtime's module too. If it is shared they come first, so later frames are tried as well.
     */
    for (size_t i = 0; i < stack->first_own || i == 0; i++)
        if (apis_fact(API_LIBRARY, api, text_base_name(stack->frames[i]->module)))
            return true;
    return false;
}

static bool is_called_by_machine(const struct stack *stack, size_t at)
{
    const char *module = stack->frames[at]->module;
    while (at < stack->depth && !stack->frames[at]->is_managed &&
           text_equal(stack->frames[at]->module, module))
        at++;
    return module && at < stack->depth && stack->frames[at]->is_managed;
}

/* A library's JNI function that makes the call itself has done only what the Java code asked. */
static bool is_java_glue(const struct stack *stack, const struct frame *frame)
{
    return stack->machine && text_starts_with(frame->function ? frame->function : "", "Java_") &&
           !makers_is_users(frame);
}

void makers_find(struct stack *stack, const char *bypassed_api)
{
    if (bypassed_api && stack->depth && is_called_by_runtime(stack, bypassed_api))
        stack->bypassed_api = bypassed_api;
    for (size_t i = 0; i < stack->depth && !stack->maker; i++)
        if (!passes_on(stack->frames[i], stack) && !is_java_glue(stack, stack->frames[i])) {
            stack->maker = stack->frames[i];
            stack->is_through_binding = is_called_by_machine(stack, i);
        }
    stack->is_users =
        !stack->is_runtimes_own_call && (!stack->maker || makers_is_users(stack->maker));
}
