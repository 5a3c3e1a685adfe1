#include "scan/python/nodes.h"

enum {
    LONGEST_FOLDED = 6
};

struct nodes nodes;

struct link nodes_name_link(uint32_t parent, struct link link)
{
    const struct link *above = parent == NO_NODE ? &link : &nodes.items[parent].link;
    if (link.step == STEP_KEY && (above->step == STEP_ATTRIBUTES || above->step == STEP_GLOBALS))
        link.step = STEP_ATTRIBUTE;
    if (link.step == STEP_ITEM && above->step == STEP_CLOSURE) {
        link.step = STEP_CAPTURED;
        link.label = links_captured_name(above->code, above->target, link.label);
    }
    return link;
}

static bool have_one_type(uintptr_t left, uintptr_t right)
{
    return peek(left + OBJECT_TYPE) == peek(right + OBJECT_TYPE);
}

static uintptr_t owner_of_attribute(uint32_t parent)
{
    const struct node *node = &nodes.items[parent];
    return (node->link.step == STEP_ATTRIBUTES ? &nodes.items[node->parent] : node)->link.target;
}

/* `head.next.next` becomes `head.next`, and `tree.children[].children` becomes `tree.children`. */
static uint32_t parent_after_folding(uint32_t parent, struct link link)
{
    uint32_t at = parent;
    for (int i = 0; i < LONGEST_FOLDED && nodes.items[at].parent != NO_NODE; i++) {
        const struct node *node = &nodes.items[at];
        if (node->link.step == STEP_KEY && text_length(node->link.label))
            break;
        if (node->link.step == link.step && node->link.label == link.label &&
            have_one_type(node->link.target, link.target) &&
            have_one_type(owner_of_attribute(node->parent), owner_of_attribute(parent)))
            return node->parent;
        at = node->parent;
    }
    return parent;
}

uint32_t nodes_add(uint32_t parent, struct link link)
{
    uint32_t index = (uint32_t)nodes.count;
    struct node node = {nodes_name_link(parent, link), parent, .root = index};
    if (parent != NO_NODE) {
        const struct node *above = &nodes.items[parent];
        node.root = above->root;
        node.is_lost = above->is_lost;
        /* Links that are not shown would only make the chain longer. */
        if (link.step == above->link.step && above->parent != NO_NODE && !above->is_lost &&
            (link.step == STEP_NATIVE || link.step == STEP_UNNAMED))
            node.parent = above->parent;
        else if (node.link.step == STEP_ATTRIBUTE || link.step == STEP_MEMBER)
            node.parent = parent_after_folding(parent, node.link);
    }
    PUSH(nodes, node);
    return index < nodes.count ? index : NO_NODE;
}
