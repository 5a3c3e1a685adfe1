/*
 * Lists the references that a CPython object or a running frame holds, each with the name that the
 * program knows it by.
 */
#pragma once

#include "scan/python/objects.h"

/* How a link leads to its target. Each comment says what the link's label or target is. */
enum step {
    STEP_UNNAMED,
    STEP_ITEM,       /* the label is the item's index */
    STEP_KEY,        /* the label is the key under which the target is stored */
    STEP_IN_KEYS,    /* the target is itself a key */
    STEP_ATTRIBUTE,  /* the label is the attribute's name */
    STEP_MEMBER,     /* the label is the member's name, as a C string */
    STEP_ATTRIBUTES, /* the target is a dict whose keys are attributes */
    STEP_GLOBALS,    /* the target is a module's dict; the label is its name, 0 for __main__ */
    STEP_CLASS,      /* the target is the object's class, or a base of it */
    STEP_LOCAL,      /* the label is the variable's name, or 0 for a temporary */
    STEP_CLOSURE,    /* the target is the tuple of a function's cells */
    STEP_CAPTURED,   /* the label is the name of a cell in that tuple */
    STEP_DEFAULTS,
    STEP_NATIVE, /* the target is any word in an extension's memory, and may be no reference */
};

struct link {
    uintptr_t target;
    uintptr_t label;
    uintptr_t code; /* of the function that a local, a closure or a default belongs to */
    enum step step;
};

enum {
    SLICE = 1 << 15
};

typedef void link_visitor(struct link link);

/*
 * Visits the references that an object holds. A large container is visited a slice at a time, so
 * that it cannot keep other objects waiting. Start with slice 0. Returns whether there is another
 * slice. The caller must limit the number of slices, even empty ones, since the length of a
 * container that was just freed may be any number.
 */
bool links_of_object(uintptr_t object, size_t slice, link_visitor *visit);
void links_of_frame(uintptr_t frame, link_visitor *visit);

/* The value of a string key among the dict's first entries, or 0. */
uintptr_t links_look_up(uintptr_t dict, const char *key, size_t most_entries);

uintptr_t links_captured_name(uintptr_t code, uintptr_t closure, size_t index);
