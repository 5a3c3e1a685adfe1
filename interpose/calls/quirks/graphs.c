/* Quirks for graphs and their user objects, which CUDA and HIP treat alike. */
#include "calls/quirk.h"
#include "handles/handle.h"

enum {
    MOST_CAPTURES = 256,
    MOST_REFERENCES = 1 << 16,
    USER_OBJECT_MOVE = 1,
};

/*
 * Captures in progress that fill an existing graph, such as a conditional node's body. Ending such
 * a capture creates no graph.
 */
static PER_PROCESS struct {
    uint8_t lock;
    struct capture {
        uintptr_t stream, graph;
    } list[MOST_CAPTURES];
} captures;

void graph_capture_into(struct call *call)
{
    if (!call->succeeded)
        return;
    lock_take(&captures.lock);
    struct capture *capture = captures.list;
    while (capture->graph && capture < captures.list + MOST_CAPTURES - 1)
        capture++;
    *capture = (struct capture){call_argument(call, 0), call_argument(call, 1)};
    lock_drop(&captures.lock);
}

/*
 * Returns whether the capture was listed. A capture that failed returns no graph, so it is then
 * found by its stream.
 */
static bool forget_capture(uintptr_t stream, uintptr_t graph)
{
    bool found = false;
    lock_take(&captures.lock);
    for (struct capture *capture = captures.list; !found && capture < captures.list + MOST_CAPTURES;
         capture++) {
        found = capture->graph && (graph ? capture->graph == graph : capture->stream == stream);
        if (found)
            capture->graph = 0;
    }
    lock_drop(&captures.lock);
    return found;
}

static uint8_t type_of_effect(const struct call *call, unsigned n)
{
    return call->function->effects[n].type;
}

void graph_end_capture(struct call *call)
{
    const uintptr_t *output = (const uintptr_t *)call_argument(call, 1);
    uintptr_t graph = call->succeeded && output ? *output : 0;
    struct effect create = {EFFECT_NEW, type_of_effect(call, 1), .flags = EFFECT_UNLESS_OWNED};
    if (call->forwarded && !forget_capture(call_argument(call, 0), graph) && graph)
        handle_create(&call->operation, &create, graph);
}

static uint32_t references_in(const struct call *call, unsigned argument)
{
    uint32_t count = (uint32_t)call_argument(call, argument);
    return count < MOST_REFERENCES ? count : MOST_REFERENCES;
}

static void retain_times(struct call *call, uintptr_t object, uint32_t times)
{
    while (times--)
        handle_retain(&call->operation, type_of_effect(call, 0), object);
}

static void release_times(struct call *call, unsigned argument)
{
    for (uint32_t times = references_in(call, argument + 1); times--;)
        quirk_release_implied(call, type_of_effect(call, argument), call_argument(call, argument));
}

void user_object_create(struct call *call)
{
    if (call->succeeded && references_in(call, 3))
        retain_times(call, *(const uintptr_t *)call_argument(call, 0), references_in(call, 3) - 1);
}

void user_object_retain(struct call *call)
{
    if (call->succeeded)
        retain_times(call, call_argument(call, 0), references_in(call, 1));
}

void user_object_release(struct call *call)
{
    release_times(call, 0);
}

void user_object_give_to_graph(struct call *call)
{
    if (call_argument(call, 3) & USER_OBJECT_MOVE)
        release_times(call, 1);
}
