/* Where paths start: the variables, threads and modules that point into a snapshot. */
#pragma once

#include "diagnose/paths/objects.h"

/* Which root is more likely to be a true holder. */
enum root_standing {
    ROOT_TYPED,
    ROOT_UNTYPED,  /* a thread, or data of the program or of a library that has a part in some call
                    */
    ROOT_FOREIGN,  /* likewise, of the system's or of a runtime's */
    ROOT_STRANGER, /* data of a library that has no part */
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

/* Those that lead to most come first: an owner has all that a pointer into its midst has. */
root_list roots_find(struct objects *objects);
