/*
 * What --explain's second run saw of one handle, as a list of events. A slot is a word of memory
 * that holds the handle's value. An operation is a create, retain or release.
 */
#pragma once

#include "diagnose/explain/reach.h"

/* An operation on the handle, or a search for the slots that hold its value. */
struct slot_event {
    uint8_t role;      /* a ledger_role, or FOLLOWED_SLOTS for a search */
    bool was_searched; /* a search came just before this operation */
    const struct stack *stack;
    struct acting_object object;
    struct reach reach;
    const struct ledger_slot *slots;
    size_t slot_count;
    uint64_t thread;
};

typedef LIST(struct slot_event) slot_events;
