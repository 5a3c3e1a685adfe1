/* Finds the roots of paths: the variables, threads and modules that point into a snapshot. */
#pragma once

#include "diagnose/paths/objects.h"

/* How likely a root is to be a true holder, likeliest first. */
enum root_standing {
    ROOT_TYPED,
    ROOT_UNTYPED, /* a thread, or data of the program or of a library that is on a recorded stack */
    ROOT_FOREIGN, /* the same, but the library is the system's or a runtime */
    ROOT_STRANGER, /* data of a library that is on no recorded stack */
};

struct root {
    struct object *object;
    const char *name;
    const char *suffix; /* " (a local of main)", or empty */
    struct holder holder;
    enum root_standing standing;
    size_t reach; /* how many objects and handles it leads to */
    size_t order;
};

typedef LIST(struct root) root_list;

/*
 * Returns the roots, with those that reach most objects first. The owner of a structure reaches
 * everything that a pointer into its middle does, so the owner is preferred.
 */
root_list roots_find(struct objects *objects);
