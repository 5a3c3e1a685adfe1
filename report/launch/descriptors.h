/* Manages the file descriptors that refaudit inherits, which are meant for the command too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Opens /dev/null in place of a closed stdin, stdout or stderr, so that refaudit's own files do not
 * get those numbers. Children do not inherit these stand-ins.
 */
void descriptors_reserve(void);

/*
 * Closes every inherited descriptor, except stderr and those that refer to the given paths. Then
 * the other end of a pipe sees it close as soon as the command closes its own copy.
 */
void descriptors_let_go(const char *const *paths, size_t path_count);

/* As closefrom, which needs glibc 2.34. */
void descriptors_close_from(int lowest);
