/* Reads source files, to quote a frame's line and to search the file that it is in. */
#pragma once

#include "model/model.h"

/* NULL if the file is missing, or has changed since it was compiled. */
const char *source_line(const struct frame *frame);

bool source_exists(const struct frame *frame);

/* Whether source_line would return `quoted` for any line of the frame's file but that of `except`.
 */
bool source_has_line(const struct frame *frame, const char *quoted, const struct frame *except);
bool source_has_name(const struct frame *frame, const char *name);
