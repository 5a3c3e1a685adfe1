/* The text of a frame's line. */
#pragma once

#include "model/model.h"

/* NULL if the file is missing, or has changed since it was compiled. */
const char *source_line(const struct frame *frame);

bool source_exists(const struct frame *frame);

/* Whether the frame's file has, anywhere, a line that source_line would quote so. */
bool source_has_line(const struct frame *frame, const char *quoted);
bool source_has_name(const struct frame *frame, const char *name);
