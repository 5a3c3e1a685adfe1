/* The table of output formats, and their lookup by name or by a file's extension. */
#pragma once

#include "render/renderers.h"

struct format {
    const char *name;
    renderer *render;
};

const struct format *format_named(const char *name);
const char *format_names(void);

/* Returns `format` if it suits the path's extension, and otherwise the format that does. */
const struct format *format_meant_by(const char *path, const struct format *format);
