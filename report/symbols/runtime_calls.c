#include "symbols/runtime_calls.h"

#include "base/text.h"
#include "model/apis.h"

#include <string.h>

/*
 * Finds the runtime's function that the program called. The runtime has no debug information, so
 * the search stops at the first frame that has a file.
 */
static size_t find_entry_frame(const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth && !stack->frames[i]->file; i++)
        if (apis_fact(API_FRONT, stack->api, stack->frames[i]->function))
            return i;
    return SIZE_MAX;
}

size_t runtime_calls_name(struct stack *stack)
{
    size_t entry = find_entry_frame(stack);
    bool sets_up = apis_fact(API_FRONT_SETS_UP, stack->api, stack->call);
    if (entry == SIZE_MAX) {
        stack->is_runtimes_own_call = sets_up && runtime_calls_is_unprompted(stack);
        return 0;
    }
    /*
     * The call is not the runtime's own set-up if the program asked for that very thing, through a
     * function whose name differs only in its prefix.
     */
    const char *verb = stack->call + strspn(stack->call, "abcdefghijklmnopqrstuvwxyz");
    stack->is_runtimes_own_call = sets_up && !text_ends_with(stack->frames[entry]->function, verb);
    if (!stack->is_runtimes_own_call) {
        stack->call = stack->frames[entry]->function;
        const char *undone_by = apis_fact(API_FRONT, stack->api, stack->call);
        stack->undone_by = *undone_by ? undone_by : stack->undone_by;
    }
    return entry + 1;
}

bool runtime_calls_is_unprompted(const struct stack *stack)
{
    const struct frame *caller = stack->frames[0];
    return find_entry_frame(stack) == SIZE_MAX &&
           (apis_fact(API_FRONT_OWN, stack->api, caller->function) ||
            apis_fact(API_FRONT_OWN, stack->api, text_base_name(caller->module)));
}
