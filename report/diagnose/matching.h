/*
 * Solves the transportation problem that pairs acquires with releases. Each row supplies some
 * units, each column demands some, and the total score is to be as high as possible. The last
 * column takes the units that are left unmatched.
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
    uint64_t *flow;    /* the solution: the units in each cell, row by row */
    /* For each row, how much score is lost if one more of its units must be left unmatched. */
    rank_value *regret;
};

struct matching matching_new(size_t rows, size_t columns);
void matching_solve(struct matching *matching);
void matching_free(struct matching *matching);
