/* The formats, by name. */
#pragma once

#include "render/renderers.h"

struct format {
    const char *name;
    renderer *render;
};

const struct format *format_named(const char *name);
const char *format_names(void);

/* The format that a path's extension promises; the one given, if that keeps the promise. */
const struct format *format_meant_by(const char *path, const struct format *format);
