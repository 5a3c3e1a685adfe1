/*
 * Solves the assignment problem exactly. diagnose/matching.h would give only a greedy solution for
 * problems of this size.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * costs is a square matrix, row by row. Returns the column for each row that gives the least total
 * cost. The result is allocated in the pool.
 */
size_t *assignment_solve(const int32_t *costs, size_t size);
