#include "diagnose/blame.h"

#include "diagnose/affinity.h"
#include "diagnose/matching.h"
#include "symbols/stacks.h"

enum {
    MAX_PAIRS = 1 << 16,
    MAX_SUSPECTS = 3,
};

/* In the units of affinity.c. */
static const double DOUBT = 4;

typedef LIST(size_t) act_numbers;

struct problem {
    struct lives *lives;
    const struct life *life;
    act_numbers acquires;
    act_numbers releases;
    uint64_t *unmatched; /* for each act */
};

/* Too many stacks to weigh: first set aside each retain that its release followed at once. */
static void list_acts(struct problem *problem, bool drops_tight_pairs)
{
    const struct act *acts = problem->life->acts.items;
    problem->acquires.count = problem->releases.count = 0;
    for (size_t i = 0; i < problem->life->acts.count; i++) {
        const struct act *open = problem->acquires.count
                                     ? &acts[problem->acquires.items[problem->acquires.count - 1]]
                                     : NULL;
        if (acts[i].role != ROLE_RELEASE)
            APPEND(problem->acquires, i);
        else if (drops_tight_pairs && open && open->role == ROLE_RETAIN &&
                 open->count == acts[i].count && open->level == acts[i].level)
            problem->acquires.count--;
        else
            APPEND(problem->releases, i);
    }
}

static uint64_t sum_counts(const struct problem *problem, act_numbers numbers)
{
    uint64_t sum = 0;
    FOR_EACH(number, numbers)
        sum += problem->life->acts.items[*number].count;
    return sum;
}

static void add_suspects(struct blame *blame, const struct problem *problem, double *regret)
{
    while (blame->suspects.count < MAX_SUSPECTS) {
        size_t best = SIZE_MAX;
        for (size_t row = 0; row < problem->acquires.count; row++)
            if (!problem->unmatched[problem->acquires.items[row]] && regret[row] < DOUBT &&
                (best == SIZE_MAX || regret[row] < regret[best]))
                best = row;
        if (best == SIZE_MAX)
            return;
        regret[best] = DOUBT;
        APPEND(blame->suspects, &problem->life->acts.items[problem->acquires.items[best]]);
    }
}

static void weigh(struct blame *blame, struct problem *problem, uint64_t surplus)
{
    const struct act *acts = problem->life->acts.items;
    size_t rows = problem->acquires.count, last = problem->releases.count;
    struct matching matching = matching_new(rows, last + 1);
    for (size_t column = 0; column < last; column++)
        matching.demand[column] = acts[problem->releases.items[column]].count;
    matching.demand[last] = surplus;
    for (size_t row = 0; row < rows; row++) {
        const struct act *acquire = &acts[problem->acquires.items[row]];
        double *scores = &matching.score[row * (last + 1)];
        matching.supply[row] = acquire->count;
        for (size_t column = 0; column < last; column++)
            scores[column] = affinity_of_acts(problem->lives, acquire,
                                              &acts[problem->releases.items[column]], surplus);
        scores[last] = affinity_for_nothing(problem->lives, acquire);
    }
    matching_solve(&matching);
    for (size_t row = 0; row < rows; row++)
        problem->unmatched[problem->acquires.items[row]] = matching.flow[row * (last + 1) + last];
    add_suspects(blame, problem, matching.regret);
    matching_free(&matching);
}

static void blame_create(struct blame *blame, struct problem *problem)
{
    problem->unmatched[0] = 1;
    FOR_EACH(number, problem->acquires)
        if (*number && blame->suspects.count < MAX_SUSPECTS)
            APPEND(blame->suspects, &problem->life->acts.items[*number]);
}

static void solve(struct blame *blame, struct problem *problem, int64_t *budget)
{
    list_acts(problem, false);
    if (problem->acquires.count * problem->releases.count > MAX_PAIRS || *budget <= 0)
        list_acts(problem, true);
    uint64_t acquired = sum_counts(problem, problem->acquires);
    uint64_t released = sum_counts(problem, problem->releases);
    size_t pairs = problem->acquires.count * problem->releases.count;
    if (!pairs) {
        FOR_EACH(number, problem->acquires)
            problem->unmatched[*number] = problem->life->acts.items[*number].count;
    } else if (acquired <= released || pairs > MAX_PAIRS || *budget <= 0) {
        blame_create(blame, problem);
    } else {
        *budget -= (int64_t)pairs;
        weigh(blame, problem, acquired - released);
    }
}

const struct blame *blame_life(struct lives *lives, struct life *life, int64_t *budget)
{
    struct blame *blame = pool_allocate(1, sizeof *blame);
    struct problem problem = {lives, life,
                              .unmatched = allocate(life->acts.count, sizeof(uint64_t))};
    solve(blame, &problem, budget);
    for (size_t i = 0; i < life->acts.count; i++) {
        const struct act *act = &life->acts.items[i];
        const struct stack *stack = stack_resolve(lives->recording, act->stack);
        if (problem.unmatched[i])
            APPEND(blame->unmatched, act);
        if (stack && life->acts.count > 1)
            APPEND(blame->history,
                   (struct step){act->role, stack, act->count, problem.unmatched[i]});
    }
    free(problem.unmatched);
    return blame;
}
