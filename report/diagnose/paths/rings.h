/* Finds objects that hold each other. */
#pragma once

#include "diagnose/paths/objects.h"

struct ring_step {
    const char *type;
    const char *label;
};

struct ring {
    LIST(struct ring_step) steps; /* equal ones are listed once */
    bool is_counted;              /* each is a smart pointer */
};

/*
 * The shortest ring through an object, among those that have no route yet, by members of this kind
 * or a stronger one. Its first step is that object's. NULL if there is none, or once *effort is
 * spent.
 */
const struct ring *ring_through(struct objects *objects, struct object *start,
                                enum member_kind weakest, size_t *effort);

/* "Stream.group -> Group.streams[] -> Stream", from the given step. */
const char *ring_text(const struct ring *ring, size_t first);

/* "Group.streams[] and Stream.group", in the same order whichever step is first. */
const char *ring_links(const struct ring *ring);
