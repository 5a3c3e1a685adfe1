#include "diagnose/explain/steps.h"

enum {
    /* An owner may release its other handles before it is cleared or freed. */
    SEARCHES_TO_CLEAR = 3
};

static int32_t for_ties(size_t amount)
{
    return amount < MOST_FOR_TIES ? (int32_t)amount : MOST_FOR_TIES;
}

/*
 * Counts the calls that this call's thread made strictly between the call and that time, up to
 * MOST_FOR_TIES. Each such call shows as the search that came before it.
 */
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
struct contact contact_with(const struct timed_call *operation, const struct stay *stay)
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

int32_t cost_of_storing(const struct timed_call *acquire, const struct stay *stay)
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
    /*
     * Code may store the value first and then retain it. But a slot that was filled earlier may
     * also be the one from which the handle was copied.
     */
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

int32_t cost_of_moving(const struct stay *from, const struct stay *to)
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
    /*
     * The old slot may keep the value after a move: code does not clear a bare local, and need not
     * clear a container that it is emptying.
     */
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

/*
 * Whether the slot lost the value at about the time of the release. It does not count if another
 * thread's search was the first to miss the value, since that thread may have cleared the slot.
 */
static bool ends_at(const struct stay *stay, const struct timed_call *release)
{
    if (stay->is_refilled || stay->ended <= release->since || stay->ended >= release->until)
        return false;
    const struct slot_event *end = release->event - release->time + stay->ended;
    return end->thread == release->event->thread &&
           calls_until(release, stay->ended) < SEARCHES_TO_CLEAR &&
           stay->ended + SEARCHES_TO_CLEAR >= release->time;
}

int32_t cost_of_releasing(const struct stay *stay, const struct timed_call *release)
{
    if (stay->began > release->time)
        return IMPOSSIBLE;
    struct contact contact = contact_with(release, stay);
    bool ends_here = ends_at(stay, release);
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
    /* If one function can reach both this slot and the nearest, either may be the right member. */
    if (contact.closeness && contact.caller == release->nearest.caller &&
        release->nearest.closeness != IN_INSTRUCTION)
        return ends_here ? USUAL : UNSEEN;
    int32_t cost =
        contact.closeness || stay->ended <= release->time ? UNSEEN : AGAINST_SIGHT + USUAL;
    /*
     * The slot may have ended here by chance: its owner may have been dropped next to another
     * owner's release, or its function may have returned.
     */
    if (ends_here)
        cost = is_given_bare(release)   ? UNSEEN
               : stay_is_on_stack(stay) ? PLAUSIBLE
                                        : USUAL + USUAL / 2;
    return cost_of_other_source(release) + cost;
}

int32_t cost_of_passing(const struct timed_call *acquire, const struct timed_call *release,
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

int32_t cost_of_borrowing(timed_call_list acquires, const struct stay *stay)
{
    if (stay->is_refill || stay->is_bare)
        return SEEN;
    /* A queued command also has the value for a while, so a short stay may own no reference. */
    int32_t cost = stay_is_on_stack(stay)                           ? SEEN
                   : stay->ended - stay->began <= SEARCHES_TO_CLEAR ? USUAL
                                                                    : UNSEEN;
    FOR_EACH(acquire, acquires) {
        if (stay->began <= acquire->since || stay->began > acquire->until)
            continue;
        if (reach_contact(&acquire->event->reach, &stay->slot).is_in_wrapper)
            return UNSEEN;
        if (stay->thread == acquire->event->thread)
            cost = USUAL;
    }
    return cost;
}
