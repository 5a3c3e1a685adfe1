/*
 * Reads a text file that a user wrote, in any form that editors and shells save: UTF-8 or UTF-16,
 * with or without a byte order mark (BOM).
 */
#pragma once

#include <stddef.h>

/* Both set *text to pooled UTF-8 whose lines end in \n. They return an error message, or NULL. */
const char *user_file_read(const char *path, size_t max_mib, char **text);
const char *user_file_decode(const char *bytes, size_t size, char **text);
