/* Finds the objects that nothing holds but each other, which wait for Python's collector. */
#pragma once

#include "scan/python/nodes.h"

/* Adds a node for each, among the newest objects that the walk has not marked. */
void garbage_add_nodes(size_t most_objects);
