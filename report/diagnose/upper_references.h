/*
 * Corrects the blame for a handle to which an object of a higher layer holds a reference, as a
 * ur_context does to its cl_context.
 */
#pragma once

#include "diagnose/blame.h"

/*
 * If a higher layer created the handle and has not given its reference back, that reference is one
 * of those that are left, whichever acquire the pairing chose. Returns the blame, corrected.
 */
const struct blame *upper_references_correct(struct recording *recording,
                                             const struct call_pattern *pattern,
                                             const struct blame *blame);
