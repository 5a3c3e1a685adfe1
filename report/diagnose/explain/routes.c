#include "diagnose/explain/routes.h"

#include "diagnose/explain/assignment.h"
#include "diagnose/explain/steps.h"
#include "diagnose/reasons.h"

enum {
    MOST_TO_PAIR = 2000
};

/*
 * The routes as an assignment problem. A row is where a step starts, and a column is where it ends.
 * The first rows and columns are the stays (see stays.h). The other rows are the acquires. The
 * other columns are the releases, and then one for each leaked reference.
 */
struct problem {
    slot_events events;
    const struct blame *first_run;
    bool is_trusted;
    stay_list stays;
    timed_call_list acquires;
    timed_call_list releases;
    size_t size;
    int32_t *costs;
};

static bool is_operation_of(const struct slot_event *event, uint64_t thread)
{
    return event->role != FOLLOWED_SLOTS && event->thread == thread;
}

/*
 * Makes a leak cheaper for the acquires that the first run suspected. That decides where the slots
 * leave a choice, as when they show nothing.
 */
static int32_t first_run_discount(const struct problem *problem, const struct timed_call *acquire,
                                  bool is_slotless)
{
    const struct blame *blame = problem->first_run;
    FOR_EACH(culprit, blame->culprits)
        if (acquire && culprit->stack->key == acquire->event->stack->key)
            return is_slotless ? USUAL : problem->is_trusted ? MOST_FOR_TIES : USUAL / 2;
    FOR_EACH(suspect, blame->suspects)
        if (acquire && (*suspect)->key == acquire->event->stack->key)
            return 1;
    return 0;
}

static int32_t *cost_at(const struct problem *problem, size_t row, size_t column)
{
    return &problem->costs[row * problem->size + column];
}

/* The acquire that is reached by going back along the cheapest steps, or NULL. */
static const struct timed_call *likeliest_source(const struct problem *problem, size_t stay)
{
    while (stay < problem->stays.count) {
        size_t best = stay == 0;
        for (size_t row = 0; row < problem->size; row++)
            if (row != stay && *cost_at(problem, row, stay) < *cost_at(problem, best, stay))
                best = row;
        if (*cost_at(problem, best, stay) >= IMPOSSIBLE)
            return NULL;
        stay = best;
    }
    return &problem->acquires.items[stay - problem->stays.count];
}

static bool is_slotless(const struct problem *problem, size_t row)
{
    const int32_t *cost = cost_at(problem, row, 0);
    FOR_EACH(stay, problem->stays)
        if (*cost++ < PLAUSIBLE && (!stay->is_bare || stay->is_object))
            return false;
    return true;
}

static void price_leaks(struct problem *problem, size_t row)
{
    const struct stay *stay = row < problem->stays.count ? &problem->stays.items[row] : NULL;
    int32_t cost = stay && stay->ended == STILL_THERE && !stay->is_bare ? USUAL : PLAUSIBLE;
    cost -= first_run_discount(problem, likeliest_source(problem, row),
                               !stay && is_slotless(problem, row));
    for (size_t column = problem->stays.count + problem->releases.count; column < problem->size;
         column++)
        *cost_at(problem, row, column) = cost;
}

static void price_stay(struct problem *problem, size_t row)
{
    const struct stay *stay = &problem->stays.items[row];
    int32_t *cost = cost_at(problem, row, 0);
    FOR_EACH(other, problem->stays)
        *cost++ = other == stay ? cost_of_borrowing(problem->acquires, stay)
                                : cost_of_moving(stay, other);
    FOR_EACH(release, problem->releases)
        *cost++ = cost_of_releasing(stay, release);
}

static void price_acquire(struct problem *problem, size_t row)
{
    const struct timed_call *acquire = &problem->acquires.items[row - problem->stays.count];
    int32_t *cost = cost_at(problem, row, 0);
    FOR_EACH(stay, problem->stays)
        *cost++ = cost_of_storing(acquire, stay);
    size_t callers = SIZE_MAX;
    uint32_t time = acquire->time;
    FOR_EACH(release, problem->releases) {
        while (time < release->time) {
            const struct slot_event *event = &problem->events.items[++time];
            size_t shared = is_operation_of(event, acquire->event->thread)
                                ? reasons_shared_callers(acquire->event->stack, event->stack)
                                : SIZE_MAX;
            callers = shared < callers ? shared : callers;
        }
        *cost++ = cost_of_passing(acquire, release,
                                  release->event->thread == acquire->event->thread ? callers : 0);
    }
}

static void list_operations(struct problem *problem)
{
    slot_events events = problem->events;
    for (uint32_t time = 0; time < events.count; time++) {
        if (events.items[time].role == FOLLOWED_SLOTS)
            continue;
        uint32_t since = time, until = time;
        while (since && !is_operation_of(&events.items[--since], events.items[time].thread))
            continue;
        while (++until < events.count &&
               !is_operation_of(&events.items[until], events.items[time].thread))
            continue;
        struct timed_call operation = {&events.items[time], time, since, .until = until};
        FOR_EACH(stay, problem->stays) {
            struct contact contact = contact_with(&operation, stay);
            operation.nearest =
                contact_is_nearer(contact, operation.nearest) ? contact : operation.nearest;
        }
        timed_call_list *list =
            operation.event->role == ROLE_RELEASE ? &problem->releases : &problem->acquires;
        APPEND(*list, operation);
    }
}

stack_list routes_left_over(slot_events events, const struct blame *first_run, bool is_trusted)
{
    struct problem problem = {events, first_run, is_trusted, .stays = stays_find(events)};
    stack_list left_over = {0};
    size_t stay_count = problem.stays.count;
    if (stay_count > MOST_TO_PAIR)
        return left_over;
    list_operations(&problem);
    problem.size = stay_count + problem.acquires.count;
    if (problem.size > MOST_TO_PAIR || problem.acquires.count <= problem.releases.count)
        return left_over;
    problem.costs = allocate(problem.size * problem.size, sizeof *problem.costs);
    for (size_t row = 0; row < problem.size; row++)
        (row < stay_count ? price_stay : price_acquire)(&problem, row);
    for (size_t row = 0; row < problem.size; row++)
        price_leaks(&problem, row);
    size_t *next = assignment_solve(problem.costs, problem.size);
    free(problem.costs);
    for (size_t i = 0; i < problem.acquires.count; i++) {
        size_t end = next[stay_count + i];
        while (end < stay_count)
            end = next[end];
        if (end >= stay_count + problem.releases.count)
            APPEND(left_over, problem.acquires.items[i].event->stack);
    }
    return left_over;
}
