/* The steps that a reference can take between calls and slots, and how well each fits what was
 * seen. */
#pragma once

#include "diagnose/explain/stays.h"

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

/* An acquire or a release. Times are places in the list of events. */
struct timed_call {
    const struct slot_event *event;
    uint32_t time;
    uint32_t since; /* the times of its thread's operations before and after it */
    uint32_t until;
    struct contact nearest; /* of all the slots that were there */
};

typedef LIST(struct timed_call) timed_call_list;

/* Out of reach, unless the slot had the value at the call or just before. */
struct contact contact_with(const struct timed_call *operation, const struct stay *stay);

int32_t cost_of_storing(const struct timed_call *acquire, const struct stay *stay);
int32_t cost_of_moving(const struct stay *from, const struct stay *to);
int32_t cost_of_releasing(const struct stay *stay, const struct timed_call *release);

/* For a reference that no slot was seen to have. The callers are those that lasted throughout. */
int32_t cost_of_passing(const struct timed_call *acquire, const struct timed_call *release,
                        size_t callers);

/* For a slot that had the value, but no reference. */
int32_t cost_of_borrowing(timed_call_list acquires, const struct stay *stay);
