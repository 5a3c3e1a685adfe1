/* Reads text as editors and shells really save it: UTF-8 or UTF-16, with or without a BOM. */
#pragma once

#include <stddef.h>

/* These set *text to pooled UTF-8 whose lines end in \n, and return the mistake or NULL. */
const char *user_file_read(const char *path, size_t max_mib, char **text);
const char *user_file_decode(const char *bytes, size_t size, char **text);
