/* What the walk has reached, and by which link from where. */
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
    bool is_block : 1;  /* memory of an extension's, not an object */
    bool is_marked : 1; /* this node is the one that reads its target */
    bool is_lost : 1;
};

extern struct nodes {
    struct node *items;
    size_t count, capacity;
} nodes;

/* Fills in the root, and folds links that repeat. Returns NO_NODE when there is no memory. */
uint32_t nodes_add(uint32_t parent, struct link link);

/* A dict's keys may be attributes and a tuple's items variables, which only the parent shows. */
struct link nodes_name_link(uint32_t parent, struct link link);
