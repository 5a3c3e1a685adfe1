/* The formats, by name. */
#pragma once

#include "render/renderers.h"

struct format {
    const char *name;
    renderer *render;
};

const struct format *format_named(const char *name);
const char *format_names(void);
