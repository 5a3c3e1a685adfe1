/*
 * Gives a cost to each step that a reference can take between calls and slots. The better a step
 * fits what the second run saw, the less it costs.
 */
#pragma once

#include "diagnose/explain/stays.h"

/* What a step costs. The gaps between these leave room for the small sums that break ties. */
enum {
    SEEN = 0,
    USUAL = 10,     /* what was seen is typical of such a step */
    PLAUSIBLE = 20, /* part of it was seen */
    UNSEEN = 30,
    AGAINST_SIGHT = 40, /* something else was seen */
    IMPOSSIBLE = 1 << 20,
    MOST_FOR_TIES = 8,
};

/* An acquire or a release. Times are indices in the list of events. */
struct timed_call {
    const struct slot_event *event;
    uint32_t time;
    uint32_t since; /* since and until are the times of its thread's previous and next operation */
    uint32_t until;
    struct contact nearest; /* its nearest contact with any slot that had the value then */
};

typedef LIST(struct timed_call) timed_call_list;

/* The contact is OUT_OF_REACH unless the slot had the value at the call or just before it. */
struct contact contact_with(const struct timed_call *operation, const struct stay *stay);

int32_t cost_of_storing(const struct timed_call *acquire, const struct stay *stay);
int32_t cost_of_moving(const struct stay *from, const struct stay *to);
int32_t cost_of_releasing(const struct stay *stay, const struct timed_call *release);

/*
 * The cost of going straight from an acquire to a release, through no slot that was seen. callers
 * is how many outer frames stayed the same from the one call to the other.
 */
int32_t cost_of_passing(const struct timed_call *acquire, const struct timed_call *release,
                        size_t callers);

/* The cost of assuming that a slot had the handle's value, but owned no reference. */
int32_t cost_of_borrowing(timed_call_list acquires, const struct stay *stay);
