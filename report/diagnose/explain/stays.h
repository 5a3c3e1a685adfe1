/* Turns the searches for one handle into stays: the times for which a slot held its value. */
#pragma once

#include "diagnose/explain/events.h"

enum {
    STILL_THERE = UINT32_MAX
};

/* Times are places in the list of events. */
struct stay {
    struct ledger_slot slot;
    uint32_t began;     /* the first search that saw it; or the retain that may have refilled it */
    uint32_t ended;     /* the first that did not; or likewise */
    const char *name;   /* of its local variable, or NULL */
    bool is_refill;     /* the value was there already, but may have been stale */
    bool may_be_source; /* of a refill: the retain may as well have copied the handle from here */
    bool is_by_wrapper; /* of a refill: a wrapper at this very place retained */
    bool is_refilled;
    bool is_bare;    /* a local that is nothing but the handle */
    bool is_object;  /* a bare one that is a wrapper in a register */
    uint64_t thread; /* whose stack it is on, or 0 */
    bool was_near_release;
};

typedef LIST(struct stay) stay_list;

/* A slot on a stack counts only while a structure, an array or a pointer's target covers it. */
stay_list stays_find(slot_events events);

static inline bool stay_is_on_stack(const struct stay *stay)
{
    return stay->slot.address & SLOT_IS_ON_STACK;
}
