/*
 * Opens and closes the files that reports are written to. A NULL path means the stream that the
 * refaudit command uses by default, and "-" means stdout.
 */
#pragma once

#include "model/model.h"

#include <stdio.h>

/* Exits with a message if the file cannot be written. It neither creates nor changes the file. */
void output_check(const char *path);

/* %p in the path becomes the first process's id. On failure, both functions say why on stderr. */
FILE *output_open(const char *path, FILE *standard, const struct report *report);
bool output_close(FILE *out, const char *path);

/* Opens a file to add to it, on a new line. */
FILE *output_append(const char *path);

bool output_is_file(const char *path, const char *other_path);
bool output_is_utf16(const char *path);

/* Whether an output could not be written. A clean report to a closed stderr does not count. */
bool outputs_lost(const struct report *report);
