/* The references that a CPython object or a running frame holds, and what the program calls each.
 */
#pragma once

#include "scan/python/objects.h"

/* The comments say what the label is. */
enum step {
    STEP_UNNAMED,
    STEP_ITEM,       /* its index */
    STEP_KEY,        /* the key under which the target is stored */
    STEP_IN_KEYS,    /* the target is itself a key */
    STEP_ATTRIBUTE,  /* its name */
    STEP_MEMBER,     /* its name, as a C string */
    STEP_ATTRIBUTES, /* the target is a dict whose keys are attributes */
    STEP_GLOBALS,    /* the target is a module's dict; its name, or 0 for the main one */
    STEP_CLASS,      /* the target is the object's class, or a base of it */
    STEP_LOCAL,      /* its name, or 0 for a value that has none */
    STEP_CLOSURE,    /* the target is the tuple of a function's cells */
    STEP_CAPTURED,   /* the name of a cell in that */
    STEP_DEFAULTS,
    STEP_NATIVE, /* the target is any word of an extension's, and may be no reference at all */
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
 * A large container is visited a slice at a time, so that it cannot keep the others waiting. Start
 * with slice 0. Returns whether there is another. The caller must limit the slices, even empty
 * ones, since the length of a container that was just freed may be any number.
 */
bool links_of_object(uintptr_t object, size_t slice, link_visitor *visit);
void links_of_frame(uintptr_t frame, link_visitor *visit);

/* The value of a string key among the dict's first entries, or 0. */
uintptr_t links_look_up(uintptr_t dict, const char *key, size_t most_entries);

uintptr_t links_captured_name(uintptr_t code, uintptr_t closure, size_t index);
