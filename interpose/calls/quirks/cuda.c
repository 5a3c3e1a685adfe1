/* Quirks for CUDA's primary contexts, and for child graphs that are moved into a parent graph. */
#include "calls/quirk.h"
#include "handles/handle.h"

static uintptr_t primary_contexts[256];

/* A primary context is retained by its handle, but released by its device's number. */
void cuda_retain_primary(struct call *call)
{
    uint32_t device = (uint32_t)call_argument(call, 1);
    if (call->succeeded && device < COUNT_OF(primary_contexts))
        STORE(primary_contexts[device], *(const uintptr_t *)call_argument(call, 0));
}

void cuda_release_primary(struct call *call)
{
    uint32_t device = (uint32_t)call_argument(call, 0);
    if (device < COUNT_OF(primary_contexts) && LOAD(primary_contexts[device]))
        quirk_release_implied(call, TYPE_CUcontext, LOAD(primary_contexts[device]));
    ends_in_bulk(call);
}

/* The start of CUgraphNodeParams, as it is for a child graph. */
struct node_parameters {
    uint32_t type;
    uint32_t reserved[3];
    uintptr_t graph;
    uint32_t ownership;
};

enum {
    CHILD_GRAPH_NODE = 4,
    OWNERSHIP_MOVE = 1,
};

static void give_child_to_parent(struct call *call, unsigned argument)
{
    const struct node_parameters *node = (const void *)call_argument(call, argument);
    if (call->succeeded && node->type == CHILD_GRAPH_NODE && node->ownership == OWNERSHIP_MOVE)
        handle_release(&call->operation, TYPE_CUgraph, node->graph);
}

void cuda_add_node(struct call *call)
{
    give_child_to_parent(call, 4);
}

void cuda_add_node_with_edges(struct call *call)
{
    give_child_to_parent(call, 5);
}
