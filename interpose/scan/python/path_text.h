/* Writes the chain of links that leads to a node as an expression, such as `cache["weights"][]`. */
#pragma once

#include "scan/python/nodes.h"

/* Returns false when there is no memory. */
bool path_text_begin(size_t most_paths);

/*
 * Call this for every path before path_text_of. A dict's key is written only where paths that are
 * otherwise alike have few different keys.
 */
void path_text_count_keys(uint32_t node);

/*
 * Returns the path in scratch memory, as valid UTF-8 without control characters; or NULL. Equal
 * paths share one text.
 */
const char *path_text_of(uint32_t node);
