/* Finds rings: cycles of objects that hold each other. */
#pragma once

#include "diagnose/paths/objects.h"

struct ring_step {
    const char *type;
    const char *label;
};

struct ring {
    LIST(struct ring_step) steps; /* equal ones are listed once */
    bool is_counted;              /* every step is a smart pointer */
};

/*
 * Returns the shortest ring through `start`, with that object's step first. It uses only objects
 * that have no route yet, and members of the kind `weakest` or a stronger one. Returns NULL if
 * there is no such ring, or once *effort has been used up.
 */
const struct ring *ring_through(struct objects *objects, struct object *start,
                                enum member_kind weakest, size_t *effort);

/* "Stream.group -> Group.streams[] -> Stream", from the given step. */
const char *ring_text(const struct ring *ring, size_t first);

/* "Group.streams[] and Stream.group", in the same order whichever step is first. */
const char *ring_links(const struct ring *ring);
