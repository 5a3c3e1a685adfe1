/* Finds two objects without types that point at each other, as a queue and its last event may. */
#pragma once

#include "diagnose/paths/snapshot.h"

/*
 * Has an entry for two handles if their blocks point at each other, and no lost object points at
 * either. A block that has a handle itself does not count as such an object.
 */
struct map_entry *pairs_find(const struct snapshot *snapshot);
