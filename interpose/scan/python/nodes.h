/*
 * The objects and blocks that the walk over Python's objects has reached. Each node records its
 * parent and the link from that parent, which give its path.
 */
#pragma once

#include "scan/python/links.h"

enum {
    NO_NODE = UINT32_MAX
};

/* Among objects that only hold each other, the parents form a ring instead of ending at a root. */
struct node {
    struct link link;
    uint32_t parent;
    uint32_t root; /* where its path starts, or a node of the ring that holds it */
    uint16_t slice;
    bool is_block : 1;  /* plain memory of an extension module, not a Python object */
    bool is_marked : 1; /* this node has marked its target, so no other node reads it */
    bool is_lost : 1;
};

extern struct nodes {
    struct node *items;
    size_t count, capacity;
} nodes;

/*
 * Adds a node and returns its index, or NO_NODE when there is no memory. Links that repeat, as in
 * `head.next.next`, are folded into one.
 */
uint32_t nodes_add(uint32_t parent, struct link link);

/*
 * Refines a link by what its parent is: a key of a __dict__ or of a module's globals becomes an
 * attribute, and an item of a closure's tuple becomes a captured variable.
 */
struct link nodes_name_link(uint32_t parent, struct link link);
