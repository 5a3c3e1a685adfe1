/*
 * Gives each reference of a handle a route: from its acquire, through any number of slots, to a
 * release or to none. Each step costs more the less of it was seen, and the cheapest routes win.
 */
#pragma once

#include "diagnose/blame.h"
#include "diagnose/explain/events.h"

/*
 * Returns the acquires whose routes end in no release, or none if the handle has too many acquires
 * and slots to work through. The first run's blame breaks ties. If it is trusted, it also outweighs
 * a weak hint from the slots.
 */
stack_list routes_left_over(slot_events events, const struct blame *first_run, bool is_trusted);
