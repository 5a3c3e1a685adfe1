/* The text of a frame's line. */
#pragma once

#include "model/model.h"

/* NULL if the file is missing, or has changed since it was compiled. */
const char *source_line(const struct frame *frame);

bool source_exists(const struct frame *frame);
