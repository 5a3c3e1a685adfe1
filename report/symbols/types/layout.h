/*
 * Says what lies at an offset within a C or C++ type. The answer is a slot: the members that lead
 * to that word, and what kind of pointer or value the word is.
 */
#pragma once

#include "symbols/types/type_index.h"

/* The containers are libstdc++'s. Those of another library are treated as plain structures. */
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
    /* The path to the word, as in ".queues[].pending", without the standard library's members. */
    const char *members;
    /* The type that the word points at, or that of a container's elements; empty if unknown. */
    Dwarf_Die target;
    const char *type_names; /* the names of the word's typedefs and target, with spaces between */
    uint64_t within;        /* the word's offset from the start of its container */
    uint64_t link_size;     /* the bytes in a container's node that come before the element */
    bool is_in_map;         /* the elements are pairs of a key and a value */
    bool has_named_member;  /* a member with a name leads here, even if `members` omits it */
    bool has_destructor;    /* the class that has this member has a destructor of its own */
};

struct slot layout_slot(Dwarf_Die type, uint64_t offset);

/* The type without typedefs and qualifiers. A declaration gives way to its definition, if known. */
Dwarf_Die layout_plain(Dwarf_Die type);

/* 0 if unknown. */
uint64_t layout_size(Dwarf_Die type);

bool layout_has_vtable(Dwarf_Die type);
