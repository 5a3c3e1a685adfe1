#include "runtime_calls.h"

#include "text.h"

#include <fnmatch.h>

static const char *const undone_by[][2] = {
    {"cudaEventCreate*", "cudaEventDestroy"},
    {"cudaStreamCreate*", "cudaStreamDestroy"},
    {"cudaMallocHost", "cudaFreeHost"},
    {"cudaHostAlloc", "cudaFreeHost"},
    {"cudaMalloc*Async*", "cudaFreeAsync"},
    {"cudaMalloc*Array", "cudaFreeArray"},
    {"cudaMalloc*", "cudaFree"},
    {"cudaGraphInstantiate*", "cudaGraphExecDestroy"},
    {"cudaGraph*", "cudaGraphDestroy"},
    {"cudaStreamEndCapture*", "cudaGraphDestroy"},
    {"cudaMemPoolCreate", "cudaMemPoolDestroy"},
};

/* The runtime has no debug information, so a frame with a line is past it. */
static size_t find_entry_frame(const struct stack *stack)
{
    for (size_t i = 0;
         text_equal(stack->api, "cuda") && i < stack->depth && !stack->frames[i]->file; i++)
        if (stack->frames[i]->function && fnmatch("cuda[A-Z]*", stack->frames[i]->function, 0) == 0)
            return i;
    return SIZE_MAX;
}

size_t runtime_calls_name(struct stack *stack)
{
    size_t entry = find_entry_frame(stack);
    if (entry == SIZE_MAX)
        return 0;
    /* Whichever call comes first sets these up, without having asked for them. */
    if (text_starts_with(stack->call, "cuDevicePrimaryCtx") ||
        text_starts_with(stack->call, "cuLibrary") || text_starts_with(stack->call, "cuModule"))
        return entry + 1;
    stack->call = stack->frames[entry]->function;
    for (size_t i = COUNT_OF(undone_by); i-- > 0;)
        if (fnmatch(undone_by[i][0], stack->call, 0) == 0)
            stack->undone_by = undone_by[i][1];
    return entry + 1;
}

bool runtime_calls_is_unprompted(const struct stack *stack)
{
    const struct frame *caller = stack->frames[0];
    return text_equal(stack->api, "cuda") && find_entry_frame(stack) == SIZE_MAX &&
           (text_starts_with(caller->function, "libcudart_static_") ||
            text_starts_with(caller->function, "__cudart") ||
            text_starts_with(text_base_name(caller->module), "libcudart"));
}
