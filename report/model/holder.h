/* Who holds a handle: a variable or a thread, and the path from there to the handle. */
#pragma once

#include "base/memory.h"

/* If the handles of one finding differ in state, the finding takes the one listed last here. */
enum holder_state {
    HOLDER_UNKNOWN,
    HOLDER_HELD,
    HOLDER_LOST,
};

extern const char *const holder_names[];

struct holder {
    enum holder_state state;
    const char *by;          /* a global's name, a thread or a module; or NULL */
    const char *module;      /* of that global */
    bool is_outside_library; /* that module is an interpreter, or the program */
};

enum path_kind {
    PATH_HELD,  /* from a variable */
    PATH_LOST,  /* from an object that nothing points at */
    PATH_CYCLE, /* among objects that hold each other */
};

/* One way in which handles are held, in the program's own names. */
struct holder_path {
    const char *text;
    const char *ring_links; /* of a cycle: "Stream.group and Group.streams[]"; may be NULL */
    const char *owner;      /* the lost object's type, or the member that holds; may be NULL */
    uint64_t count;
    enum path_kind kind;
    bool is_automatic; /* a destructor or a collector would release the handle */
    bool is_counted;   /* the links of its cycle are smart pointers */
    bool is_in_script;
};

enum {
    MOST_PATHS = 16
};

struct holder_paths {
    LIST(struct holder_path) list; /* most handles first */
    uint64_t searched;             /* how many of the finding's handles were live at the search */
    bool is_estimate;              /* the counts come from a sample */
};
