#include "diagnose/matching.h"

#include "base/memory.h"

#include <math.h>

enum {
    /* Larger problems keep the greedy solution. */
    MAX_REFINED_COLUMNS = 48,
    MAX_REFINEMENTS = 256,
};

static const rank_value NEGLIGIBLE = 0.25;

struct matching matching_new(size_t rows, size_t columns)
{
    return (struct matching){rows,
                             columns,
                             allocate(rows, sizeof(uint64_t)),
                             allocate(columns, sizeof(uint64_t)),
                             allocate(rows * columns, sizeof(rank_value)),
                             allocate(rows * columns, sizeof(uint64_t)),
                             allocate(rows, sizeof(rank_value))};
}

void matching_free(struct matching *matching)
{
    free(matching->supply);
    free(matching->demand);
    free(matching->score);
    free(matching->flow);
    free(matching->regret);
}

static int compare_cells(const void *left, const void *right, void *data)
{
    const struct matching *matching = data;
    size_t a = *(const size_t *)left, b = *(const size_t *)right, last = matching->columns - 1;
    int order = ORDER(a % matching->columns == last, b % matching->columns == last);
    if (!order)
        order = ORDER(matching->score[b], matching->score[a]);
    return order ? order : ORDER(a, b);
}

static void match_greedily(struct matching *matching)
{
    size_t count = matching->rows * matching->columns, *cells = allocate(count, sizeof *cells);
    for (size_t i = 0; i < count; i++)
        cells[i] = i;
    qsort_r(cells, count, sizeof *cells, compare_cells, matching);
    for (size_t i = 0; i < count; i++) {
        uint64_t *supply = &matching->supply[cells[i] / matching->columns];
        uint64_t *demand = &matching->demand[cells[i] % matching->columns];
        uint64_t units = matching->flow[cells[i]] = *supply < *demand ? *supply : *demand;
        *supply -= units;
        *demand -= units;
    }
    free(cells);
}

/*
 * The cheapest known chain of moves that ends at this column. Each move shifts one unit of a row
 * from one column to another.
 */
struct route {
    rank_value loss;
    size_t from;
    size_t row;
};

/* One round of the Bellman-Ford algorithm. Returns a column that it improved, or SIZE_MAX. */
static size_t relax(const struct matching *matching, struct route *routes)
{
    size_t improved = SIZE_MAX, columns = matching->columns;
    for (size_t cell = 0; cell < matching->rows * columns; cell++) {
        size_t row = cell / columns, from = cell % columns;
        for (size_t to = 0; matching->flow[cell] && to < columns; to++) {
            rank_value loss =
                routes[from].loss + matching->score[cell] - matching->score[row * columns + to];
            if (loss < routes[to].loss - NEGLIGIBLE) {
                routes[to] = (struct route){loss, from, row};
                improved = to;
            }
        }
    }
    return improved;
}

/* Finds a cycle of moves that raises the score, and makes them. Returns false if there is none. */
static bool improve(struct matching *matching, struct route *routes)
{
    size_t columns = matching->columns, at = 0;
    for (size_t i = 0; i < columns; i++)
        routes[i] = (struct route){0, i, 0};
    for (size_t round = 0; round <= columns; round++)
        if ((at = relax(matching, routes)) == SIZE_MAX)
            return false;
    for (size_t i = 0; i < columns; i++)
        at = routes[at].from;

    uint64_t units = UINT64_MAX;
    size_t column = at;
    do {
        uint64_t flow = matching->flow[routes[column].row * columns + routes[column].from];
        units = flow < units ? flow : units;
    } while ((column = routes[column].from) != at);
    do {
        matching->flow[routes[column].row * columns + routes[column].from] -= units;
        matching->flow[routes[column].row * columns + column] += units;
    } while ((column = routes[column].from) != at);
    return true;
}

static void measure_regret(struct matching *matching, struct route *routes, size_t rounds)
{
    size_t columns = matching->columns, last = columns - 1;
    for (size_t i = 0; i < columns; i++)
        routes[i].loss = i == last ? 0 : INFINITY;
    while (rounds-- && relax(matching, routes) != SIZE_MAX)
        continue;
    for (size_t row = 0; row < matching->rows; row++) {
        const rank_value *scores = &matching->score[row * columns];
        matching->regret[row] = INFINITY;
        for (size_t column = 0; column < last; column++)
            if (matching->flow[row * columns + column])
                matching->regret[row] = fminl(matching->regret[row],
                                              routes[column].loss + scores[column] - scores[last]);
    }
}

void matching_solve(struct matching *matching)
{
    bool is_small =
        matching->columns <= MAX_REFINED_COLUMNS && matching->rows <= MAX_REFINED_COLUMNS;
    struct route *routes = allocate(matching->columns, sizeof *routes);
    match_greedily(matching);
    for (int i = 0; is_small && i < MAX_REFINEMENTS && improve(matching, routes); i++)
        continue;
    measure_regret(matching, routes, is_small ? matching->columns : 2);
    free(routes);
}
