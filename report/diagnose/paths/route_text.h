/*
 * Builds the text of a route from a root to an object. Indices become [], and repeated links are
 * shown once, so that handles which are held in the same way get the same text.
 */
#pragma once

#include "diagnose/paths/rings.h"
#include "diagnose/paths/roots.h"

struct route {
    const char *text;
    const struct root *root; /* NULL if it starts at a lost object */
    const char *lost_type;   /* the type of that lost object */
    const struct ring *ring; /* the ring in which it starts, or NULL */
    size_t ring_step;
    const struct route *before; /* the route that this one extends by a step */
    const char *type;           /* of the object that it leads to, or a description of its block */
    bool stays_in_type;         /* its last step was a link of a list or a tree */
    bool ends_in_pointer;
    unsigned steps;
};

const struct route *route_from_root(const struct root *root);
const struct route *route_from_lost(const struct object *object, const struct ring *ring);
const struct route *route_to_object(const struct route *route, const struct member *member);
struct holder_path route_to_handle(const struct route *route, const struct member *member);
