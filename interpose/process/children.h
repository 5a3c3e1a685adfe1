/*
 * Leaves word for `refaudit run` of children that will lack the recorder, or that a signal ended.
 * Safe in the child of a vfork, and in a signal handler.
 */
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

void children_mark_killed(pid_t child, int signal);
