/* Paths as code-hosting services want them: relative to the root of the checkout. */
#pragma once

#include "model/options.h"

const char *repository_root(const struct options *options);

/* Returns NULL for a file outside the checkout. */
const char *repository_path(const struct options *options, const char *file);

/* The site, or else the nearest caller that lies in the checkout. */
const struct frame *repository_frame(const struct options *options, const struct stack *stack);
