/* A count says that a reference is missing. This says which. */
#pragma once

#include "diagnose/lives.h"

struct blame {
    LIST(const struct act *) unmatched;
    LIST(const struct act *)
    suspects; /* others that the evidence does not clear, likeliest first */
    history history;
};

/* *budget is the work that may still be done for this ledger; without any, counts alone decide. */
const struct blame *blame_life(struct lives *lives, struct life *life, int64_t *budget);
