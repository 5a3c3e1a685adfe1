/* The files that reports go to. A NULL path means the command's standard stream; "-" is stdout. */
#pragma once

#include "model/model.h"

#include <stdio.h>

/* Exits unless the file could be written. Leaves it as it was. */
void output_check(const char *path);

/* %p in the path becomes the first process's id. Both say on stderr why they failed. */
FILE *output_open(const char *path, FILE *standard, const struct report *report);
bool output_close(FILE *out, const char *path);

/* Opens a file to add to it, on a new line. */
FILE *output_append(const char *path);

bool output_is_file(const char *path, const char *other_path);
bool output_is_utf16(const char *path);

/* Whether anything of worth has failed to reach its file. */
bool outputs_lost(const struct report *report);
