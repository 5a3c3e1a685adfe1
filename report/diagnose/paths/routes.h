/* Chooses the most credible of the ways that lead to each handle of a snapshot. */
#pragma once

#include "diagnose/paths/snapshot.h"

/* Both are 0 unless a destructor would release the handle. */
struct owner_place {
    uint64_t slot;
    uint64_t object; /* of which the slot is a plain member; or the slot again */
};

struct holding_route {
    struct owner_place owner;
    struct holder_path path; /* without a text if only a stranger leads to the handle */
    struct holder holder;
};

/* Maps the value of each handle that anything leads to onto its holding_route. */
struct map_entry *routes_find(const struct snapshot *snapshot);
