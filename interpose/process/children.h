/* Leaves word of commands that will run without the recorder. Safe in the child of a vfork. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct child {
    char path[PATH_MAX];
    char arguments[4 * PATH_MAX];
    char folder[PATH_MAX]; /* these two are room for children_mark_unchecked */
    char target[PATH_MAX];
};

/* A quick look at the file. The reporter takes a closer one. */
bool children_may_ignore_preload(const char *path);

/* The process is 0 if it has yet to be made. */
void children_mark_unchecked(struct child *child, bool keeps_recorder, pid_t process);
