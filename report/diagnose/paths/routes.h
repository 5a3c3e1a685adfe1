/* Chooses the most credible of the ways that lead to each handle of a snapshot. */
#pragma once

#include "diagnose/paths/snapshot.h"

/* Where the owner keeps the handle. Both are 0 unless a destructor would release the handle. */
struct owner_place {
    uint64_t slot;
    uint64_t object; /* the object that has the slot as a plain member; or else the slot again */
};

struct holding_route {
    struct owner_place owner;
    /* It has no text if only a stray word, or the blocks of a ROOT_STRANGER, lead to the handle. */
    struct holder_path path;
    struct holder holder;
};

/* Maps the value of each handle that anything leads to onto its holding_route. */
struct map_entry *routes_find(const struct snapshot *snapshot);
