/* Follows one handle's references from slot to slot, to see which acquires can be left over. */
#pragma once

#include "symbols/stacks.h"

enum {
    MOST_ACQUIRES = 64
};

/* A bit for each of a handle's acquires, in their order. */
typedef uint64_t acquire_set;

/* An operation on the handle, or a search for the slots that hold its value. */
struct slot_event {
    uint8_t role;      /* or FOLLOWED_SLOTS */
    bool was_searched; /* a search came just before this operation */
    const struct stack *stack;
    struct acting_object object;
    const uint64_t *slots;
    size_t slot_count;
};

typedef LIST(struct slot_event) slot_events;

enum slot_reading {
    READ_STRICTLY, /* allows for stale slots, and for references that pass to and from plain code */
    READ_PLAINLY,  /* a new slot has the reference that was taken or moved last */
};

/*
 * The acquires that some pairing of all the releases leaves over; none if no pairing fits the
 * slots. There may be at most MOST_ACQUIRES.
 */
acquire_set slots_left_over(slot_events events, enum slot_reading reading);
