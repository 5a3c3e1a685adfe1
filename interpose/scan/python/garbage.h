/* Finds the objects that are held only by each other, and so wait for Python's cycle collector. */
#pragma once

#include "scan/python/nodes.h"

/* Adds a node for each such object, looking among the newest that the walk has not marked. */
void garbage_add_nodes(size_t most_objects);
