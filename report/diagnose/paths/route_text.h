/* The words for a way from a root to an object, with indices and repeated links folded. */
#pragma once

#include "diagnose/paths/rings.h"
#include "diagnose/paths/roots.h"

struct route {
    const char *text;
    const struct root *root; /* NULL if it starts at a lost object */
    const char *lost_type;   /* of that object */
    const struct ring *ring; /* that it starts in, or NULL */
    size_t ring_step;
    const struct route *before; /* the routes that the text was built from */
    const char *type;           /* of the object that it leads to, or a description of its block */
    bool stays_in_type;         /* its last step was a link of a list or a tree */
    bool ends_in_pointer;
    unsigned steps;
};

const struct route *route_from_root(const struct root *root);
const struct route *route_from_lost(const struct object *object, const struct ring *ring);
const struct route *route_to_object(const struct route *route, const struct member *member);
struct holder_path route_to_handle(const struct route *route, const struct member *member);
