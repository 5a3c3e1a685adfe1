/* The descriptors that refaudit inherits, which are the command's as much as its own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Fills closed standard descriptors, or our own files would take their numbers. No child inherits
 * the fillers. */
void descriptors_reserve(void);

/*
 * Closes all inherited ones but stderr and those that lead to these paths, so that whoever is at
 * the other end sees it when the command closes its own.
 */
void descriptors_let_go(const char *const *paths, size_t path_count);

/* As closefrom, which needs glibc 2.34. */
void descriptors_close_from(int lowest);
