#include "diagnose/explain/routes.h"

#include "diagnose/explain/assignment.h"
#include "diagnose/explain/stays.h"
#include "diagnose/reasons.h"

/* What a step costs. The gaps between these leave room for the small sums that break ties. */
enum {
    SEEN = 0,
    USUAL = 10,     /* what was seen is what such a step mostly looks like */
    PLAUSIBLE = 20, /* part of it was seen */
    UNSEEN = 30,
    AGAINST_SIGHT = 40, /* something else was seen */
    IMPOSSIBLE = 1 << 20,
    MOST_FOR_TIES = 8,
};

enum {
    MOST_PARTIES = 2000,
    /* An owner may release its other handles before it is cleared or freed. */
    SEARCHES_TO_CLEAR = 3,
};

struct timed_call {
    const struct slot_event *event;
    uint32_t time;
    uint32_t since; /* the times of its thread's operations before and after it */
    uint32_t until;
    struct contact nearest; /* of all the slots that were there */
};

typedef LIST(struct timed_call) timed_call_list;

/*
 * A row is where a step starts, and a column is where it ends. Both begin with the stays. The other
 * rows are the acquires, and the other columns are the releases and then one for each leak.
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

static int32_t for_ties(size_t amount)
{
    return amount < MOST_FOR_TIES ? (int32_t)amount : MOST_FOR_TIES;
}

/* How many calls the call's own thread made between it and that time, which is left out too. */
static int32_t calls_until(const struct timed_call *call, uint32_t time)
{
    const struct slot_event *other = call->event - call->time + time;
    const struct slot_event *first = time < call->time ? other : call->event,
                            *last = time < call->time ? call->event : other;
    int32_t count = 0;
    while (++first < last && count < MOST_FOR_TIES)
        count += first->role == FOLLOWED_SLOTS && first->thread == call->event->thread;
    return count;
}

/* Code may clear a slot just before it releases what was there. */
static struct contact contact_with(const struct timed_call *operation, const struct stay *stay)
{
    bool is_there = stay->began <= operation->time &&
                    stay->ended > (stay->is_refilled ? operation->time : operation->since);
    return is_there ? reach_contact(&operation->event->reach, &stay->slot) : (struct contact){0};
}

static bool is_sure(const struct timed_call *release, struct contact contact)
{
    if (contact.closeness == THROUGH_POINTER)
        return release->event->reach.is_from_slot;
    return contact.closeness && contact.closeness != IN_BARE_LOCAL && !contact.is_shadowed &&
           !contact.is_passed_on;
}

static int32_t cost_of_storing(const struct timed_call *acquire, const struct stay *stay)
{
    struct contact contact = reach_contact(&acquire->event->reach, &stay->slot);
    int32_t distance =
        contact.is_in_wrapper || contact.closeness == IN_INSTRUCTION
            ? 0
            : 1 + (int32_t)contact.caller + 3 * (contact.closeness == THROUGH_POINTER);
    if (stay->is_refill)
        return stay->began == acquire->time ? (stay->may_be_source ? USUAL : USUAL / 2) + distance
                                            : IMPOSSIBLE;
    if (stay->began <= acquire->since || stay->ended <= acquire->time)
        return IMPOSSIBLE;
    if (stay->thread && stay->thread != acquire->event->thread)
        return UNSEEN;
    /* Code may store the value first and retain it then, but an earlier slot may also be the
     * source. */
    if (stay->began <= acquire->time && (!contact.closeness || contact.is_constant))
        return contact.is_constant ? AGAINST_SIGHT : UNSEEN;
    if (stay->began <= acquire->time && stay->is_bare && !contact.is_in_wrapper)
        return contact.caller ? PLAUSIBLE : USUAL + 2;
    if (stay->began <= acquire->time)
        return contact.is_in_wrapper ? SEEN
                                     : (stay->name && contact.caller ? USUAL : SEEN) +
                                           2 * distance + 3 * calls_until(acquire, stay->began);
    if (stay->began <= acquire->until)
        return stay->is_bare ? USUAL
                             : (contact.closeness ? SEEN + distance : USUAL) +
                                   calls_until(acquire, stay->began);
    return (contact.closeness >= WITHIN_AREA && contact.caller <= 1 ? PLAUSIBLE : UNSEEN) +
           for_ties((stay->began - acquire->until) / 4);
}

static int32_t cost_of_moving(const struct stay *from, const struct stay *to)
{
    bool is_same_slot = from->slot.address == to->slot.address;
    if (to->is_refill)
        return !is_same_slot || from->ended != to->began ? IMPOSSIBLE
               : to->is_by_wrapper                       ? USUAL
                                                         : SEEN;
    if (to->began <= from->began)
        return IMPOSSIBLE;
    /* A container that grows keeps its elements in order. */
    bool keeps_place = from->slot.block &&
                       from->slot.address - from->slot.block == to->slot.address - to->slot.block;
    /* What registers hold is seen only at operations, so the times need not be equal. */
    uint32_t gap = from->ended > to->began ? from->ended - to->began : to->began - from->ended;
    if ((from->is_object || to->is_object) && gap <= SEARCHES_TO_CLEAR)
        return USUAL + (int32_t)gap;
    /* Nobody clears a bare local, and a container that is being emptied need not be cleared. */
    if ((from->is_bare || to->is_bare) && from->ended > to->began)
        return PLAUSIBLE + USUAL / 2;
    if (from->ended == to->began)
        return USUAL - keeps_place;
    if (from->ended < to->began)
        return (is_same_slot             ? USUAL
                : stay_is_on_stack(from) ? PLAUSIBLE
                                         : UNSEEN) +
               for_ties((to->began - from->ended) / 4);
    /* An optimiser does not clear a local that has been moved from. */
    bool ends_soon = from->ended - to->began <= SEARCHES_TO_CLEAR;
    return (!stay_is_on_stack(from) ? AGAINST_SIGHT
            : ends_soon             ? PLAUSIBLE
                                    : UNSEEN) +
           for_ties((to->began - from->began) / 4);
}

static int32_t cost_of_other_source(const struct timed_call *release)
{
    return is_sure(release, release->nearest) ? AGAINST_SIGHT : 0;
}

static bool is_given_bare(const struct timed_call *release)
{
    FOR_EACH(local, release->event->reach.bare_locals)
        if (!local->caller && !local->is_object)
            return !release->event->reach.is_from_slot;
    return false;
}

static int32_t cost_of_releasing(const struct stay *stay, const struct timed_call *release)
{
    if (stay->began > release->time)
        return IMPOSSIBLE;
    struct contact contact = contact_with(release, stay);
    bool ends_here = !stay->is_refilled && stay->ended > release->since &&
                     stay->ended < release->until &&
                     calls_until(release, stay->ended) < SEARCHES_TO_CLEAR &&
                     (uint64_t)stay->ended + SEARCHES_TO_CLEAR >= release->time;
    if (contact.is_shadowed && contact.closeness)
        return ends_here ? PLAUSIBLE + USUAL / 2 : AGAINST_SIGHT;
    if (contact.closeness && !contact_is_nearer(release->nearest, contact)) {
        /* A caller that passes its local on may only be showing the handle to another owner. */
        if (contact.closeness == IN_BARE_LOCAL && contact.caller && !stay->is_object)
            return USUAL + USUAL / 2;
        if (is_sure(release, contact) || stay->is_bare)
            return SEEN + !ends_here;
        return ends_here ? USUAL / 2 : contact.closeness == THROUGH_POINTER ? PLAUSIBLE : USUAL;
    }
    /* Within one function's reach, which member it was is only a guess. */
    if (contact.closeness && contact.caller == release->nearest.caller &&
        release->nearest.closeness != IN_INSTRUCTION)
        return ends_here ? USUAL : UNSEEN;
    int32_t cost = contact.closeness ? UNSEEN : AGAINST_SIGHT + USUAL;
    /* A slot on a stack also ends when its function returns. */
    if (ends_here)
        cost = stay->ended > release->time && is_given_bare(release) ? UNSEEN
               : stay_is_on_stack(stay)                              ? PLAUSIBLE
                                                                     : USUAL + USUAL / 2;
    else if (stay->ended <= release->time)
        cost = UNSEEN;
    return cost_of_other_source(release) + cost;
}

/* For a reference that no slot was seen to have. The callers are those that lasted throughout. */
static int32_t cost_of_passing(const struct timed_call *acquire, const struct timed_call *release,
                               size_t callers)
{
    const struct slot_event *from = acquire->event, *to = release->event;
    if (acquire->time > release->time)
        return IMPOSSIBLE;
    bool is_one_object = from->object.address && from->object.address == to->object.address;
    bool is_one_function = callers + 1 == from->stack->depth && callers + 1 == to->stack->depth &&
                           from->stack->frames[0]->routine == to->stack->frames[0]->routine;
    return cost_of_other_source(release) +
           (is_one_object || is_one_function ? USUAL + USUAL / 2 : UNSEEN - for_ties(callers));
}

static int32_t cost_of_borrowing(const struct problem *problem, const struct stay *stay)
{
    if (stay->is_refill || stay->is_bare)
        return SEEN;
    /* A queued command has the value for a while too. */
    int32_t cost = stay_is_on_stack(stay)                           ? SEEN
                   : stay->ended - stay->began <= SEARCHES_TO_CLEAR ? USUAL
                                                                    : UNSEEN;
    FOR_EACH(acquire, problem->acquires) {
        if (stay->began <= acquire->since || stay->began > acquire->until)
            continue;
        if (reach_contact(&acquire->event->reach, &stay->slot).is_in_wrapper)
            return UNSEEN;
        if (stay->thread == acquire->event->thread)
            cost = USUAL;
    }
    return cost;
}

/* The first run's opinion decides where the slots leave a choice, as when they show nothing. */
static int32_t first_run_discount(const struct problem *problem, const struct timed_call *acquire,
                                  bool is_slotless)
{
    const struct blame *blame = problem->first_run;
    FOR_EACH(culprit, blame->culprits)
        if (acquire && culprit->stack->key == acquire->event->stack->key)
            return is_slotless ? USUAL : problem->is_trusted ? MOST_FOR_TIES : 3;
    FOR_EACH(suspect, blame->suspects)
        if (acquire && (*suspect)->key == acquire->event->stack->key)
            return is_slotless ? USUAL / 2 : 2;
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
    for (size_t column = 0; column < problem->stays.count; column++)
        if (*cost_at(problem, row, column) < PLAUSIBLE &&
            (!problem->stays.items[column].is_bare || problem->stays.items[column].is_object))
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
        *cost++ = other == stay ? cost_of_borrowing(problem, stay) : cost_of_moving(stay, other);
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
    if (stay_count > MOST_PARTIES)
        return left_over;
    list_operations(&problem);
    problem.size = stay_count + problem.acquires.count;
    if (problem.size > MOST_PARTIES || problem.acquires.count <= problem.releases.count)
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
