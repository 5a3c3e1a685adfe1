/*
 * Turns blocks and pointers into the program's objects and the members that connect them. The nodes
 * and buffers of a standard container belong to the object that has the container.
 */
#pragma once

#include "diagnose/paths/block_types.h"

enum member_kind {
    MEMBER_OWNS, /* a smart pointer, or a handle that a destructor releases */
    MEMBER_POINTS,
    MEMBER_UNTYPED,
    MEMBER_STRAY, /* it lies in the padding or the text of an object whose type is known */
};

struct member {
    const char *label; /* ".streams[]" */
    const struct ledger_link *link;
    struct object *object; /* what it points at: either this or handle is NULL */
    const struct ledger_node *handle;
    enum member_kind kind;
};

struct route;

struct object {
    uint64_t address;
    uint64_t size;
    Dwarf_Die type;                  /* empty if unknown */
    const char *name;                /* of that type; may be NULL */
    const struct ledger_node *block; /* NULL for a root */
    bool is_array;
    bool is_shared; /* shared_ptrs own it, so no other pointer does */
    bool is_read;
    LIST(struct member) members;
    size_t parts; /* itself, and the nodes and buffers of its containers */
    /* Working state for the walks in routes.c, roots.c and rings.c. */
    const struct route *route;
    const void *last_visitor;
    const struct member *came_by;
    struct object *came_from;
};

typedef LIST(struct object *) object_list;

struct objects {
    const struct snapshot *snapshot;
    struct block_types types;
    struct map_entry *by_place;
    /* Containers' nodes and buffers, each keyed by its object and also by 0. */
    struct map_entry *seen_nodes;
    struct map_entry *owned; /* the blocks and handles that a destructor would release */
    uint8_t *is_explained;   /* for each link: a type has told what it is, or that it is stale */
    object_list all;
};

void objects_begin(struct objects *objects, const struct snapshot *snapshot);

/* The type may be empty. */
struct object *objects_at(struct objects *objects, uint64_t address, uint64_t size, Dwarf_Die type);

/* The object that fills a block, with whatever type the block itself shows. */
struct object *objects_in_block(struct objects *objects, const struct ledger_node *block);

/* Fills in the object's members, unless that has been done. */
void objects_read(struct objects *objects, struct object *object);

/*
 * Whether a type that was read later has shown this untyped member to be stale, weak, or an inner
 * pointer of a container.
 */
bool objects_rule_out(const struct objects *objects, const struct member *member);

bool objects_is_in_container(struct objects *objects, const struct ledger_node *block);

/* Whether a smart pointer, a container or a destructor owns what this member points at. */
bool objects_have_owner_of(struct objects *objects, const struct member *member);

/*
 * Whether the object's block has a vtable in the program itself. That tells it from a driver's
 * inner objects, which may look lost too.
 */
bool objects_is_programs(const struct objects *objects, const struct object *object);
