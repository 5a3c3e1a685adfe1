/* The assignment problem, solved exactly. diagnose/matching.h is greedy on problems of this size.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The costs are a square, row by row. Returns the column of each row, for the least sum. Pooled. */
size_t *assignment_solve(const int32_t *costs, size_t size);
