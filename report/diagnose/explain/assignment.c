#include "diagnose/explain/assignment.h"

#include "base/memory.h"

/* The Hungarian method. One more column, after the last, holds the row that is being added. */
struct column {
    int64_t price;
    int64_t distance;
    size_t row; /* SIZE_MAX while it is free */
    size_t reached_from;
    bool is_settled;
};

/* Settles the column, and returns the nearest that is not settled yet. */
static size_t step(const int32_t *costs, size_t size, struct column *columns, int64_t *row_prices,
                   size_t from)
{
    size_t row = columns[from].row, nearest = size;
    columns[from].is_settled = true;
    for (size_t i = 0; i < size; i++) {
        if (columns[i].is_settled)
            continue;
        int64_t distance = costs[row * size + i] - row_prices[row] - columns[i].price;
        if (distance < columns[i].distance) {
            columns[i].distance = distance;
            columns[i].reached_from = from;
        }
        if (nearest == size || columns[i].distance < columns[nearest].distance)
            nearest = i;
    }
    int64_t least = columns[nearest].distance;
    for (size_t i = 0; i <= size; i++) {
        if (columns[i].is_settled) {
            row_prices[columns[i].row] += least;
            columns[i].price -= least;
        } else {
            columns[i].distance -= least;
        }
    }
    return nearest;
}

size_t *assignment_solve(const int32_t *costs, size_t size)
{
    struct column *columns = pool_allocate(size + 1, sizeof *columns);
    int64_t *row_prices = pool_allocate(size, sizeof *row_prices);
    for (size_t i = 0; i < size; i++)
        columns[i].row = SIZE_MAX;
    for (size_t row = 0; row < size; row++) {
        for (size_t i = 0; i <= size; i++) {
            columns[i].distance = INT64_MAX;
            columns[i].is_settled = false;
        }
        size_t at = size;
        columns[at].row = row;
        while (columns[at].row != SIZE_MAX)
            at = step(costs, size, columns, row_prices, at);
        for (; at != size; at = columns[at].reached_from)
            columns[at].row = columns[columns[at].reached_from].row;
    }
    size_t *chosen = pool_allocate(size, sizeof *chosen);
    for (size_t i = 0; i < size; i++)
        chosen[columns[i].row] = i;
    return chosen;
}
