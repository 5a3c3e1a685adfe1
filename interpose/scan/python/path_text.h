/* Puts the chain of links that leads to a node into the program's own words. */
#pragma once

#include "scan/python/nodes.h"

/* Returns false when there is no memory. */
bool path_text_begin(size_t most_paths);

/* Every path is shown here first, since a key is only written where few keys differ. */
void path_text_count_keys(uint32_t node);

/* Valid UTF-8 without control characters, in scratch memory; or NULL. Equal texts are shared. */
const char *path_text_of(uint32_t node);
