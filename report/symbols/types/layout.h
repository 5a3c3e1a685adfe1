/* What lies at an offset within a type: the members that lead there, and what kind of word it is.
 */
#pragma once

#include "symbols/types/type_index.h"

/* The containers are libstdc++'s. Another library's are seen as plain structures. */
enum slot_kind {
    SLOT_OTHER, /* padding, text or a small number */
    SLOT_NUMBER,
    SLOT_RAW,
    SLOT_UNIQUE,
    SLOT_SHARED,
    SLOT_WEAK, /* or any other pointer that leads nowhere new, such as a vector's end */
    SLOT_VECTOR,
    SLOT_DEQUE,
    SLOT_NODE, /* a link of a list, a tree or a hash table */
    SLOT_BUCKETS,
};

struct slot {
    enum slot_kind kind;
    const char *members; /* as in ".queues[].pending"; those of the standard library are left out */
    Dwarf_Die target;    /* what it points at, or a container's element; empty if unknown */
    const char *type_names; /* the typedefs of the word, and its target's name */
    uint64_t within;        /* the offset from the start of its container */
    uint64_t link_size;     /* how much of a node precedes its element */
    bool is_in_map;         /* the elements are pairs of a key and a value */
    bool has_named_member;  /* even if it is left out */
    bool has_destructor;    /* the class whose member it is */
};

struct slot layout_slot(Dwarf_Die type, uint64_t offset);

/* Without typedefs and qualifiers, and with its definition if that is known. */
Dwarf_Die layout_plain(Dwarf_Die type);

/* 0 if unknown. */
uint64_t layout_size(Dwarf_Die type);

bool layout_has_vtable(Dwarf_Die type);
