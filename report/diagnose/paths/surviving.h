/* Where an owner survives, the acquire that filled its slot is the one that leaked. */
#pragma once

#include "diagnose/blame.h"
#include "diagnose/paths/paths.h"

/* The pattern's blame as the owners of these handles correct it; unchanged if they say nothing. */
const struct blame *surviving_owners_blame(struct call_patterns *patterns,
                                           const struct call_pattern *pattern, sample_list samples);
