/*
 * Settles unsure blame by the handle's holder. If an object still owns the handle, the acquire that
 * filled that object's slot is the one that leaked.
 */
#pragma once

#include "diagnose/blame.h"
#include "diagnose/paths/paths.h"

/* Returns the pattern's blame, corrected by the owners of these handles if they decide it. */
const struct blame *surviving_owners_blame(struct call_patterns *patterns,
                                           const struct call_pattern *pattern, sample_list samples);
