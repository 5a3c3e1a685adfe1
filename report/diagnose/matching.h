/*
 * The transportation problem behind blame: each row has units to give, each column takes so many,
 * and the total score is to be as high as it can. The last column takes what is left unmatched.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A rank has a digit for each reason, which is more than a double holds exactly. */
typedef long double rank_value;

struct matching {
    size_t rows;
    size_t columns;
    uint64_t *supply;
    uint64_t *demand;
    rank_value *score; /* row by row */
    uint64_t *flow;    /* the solution, likewise */
    /* For each row, how much worse the best solution is that leaves one more of it unmatched. */
    rank_value *regret;
};

struct matching matching_new(size_t rows, size_t columns);
void matching_solve(struct matching *matching);
void matching_free(struct matching *matching);
