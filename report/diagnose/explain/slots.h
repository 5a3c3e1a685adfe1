/*
 * Follows one handle's references from object to object, to see which acquires can be left over. It
 * allows for stale slots, and for references that pass to and from plain code.
 */
#pragma once

#include "diagnose/explain/events.h"

enum {
    MOST_ACQUIRES = 64
};

/* A bit for each of a handle's acquires, in their order. */
typedef uint64_t acquire_set;

/*
 * Returns each acquire that some pairing of all the releases leaves over, or none if no pairing
 * fits the slots. The handle may have at most MOST_ACQUIRES acquires.
 */
acquire_set slots_left_over(slot_events events);
