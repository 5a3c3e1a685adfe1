/*
 * Turns the searches for one handle into stays. A stay is one span of time during which one slot
 * held the handle's value.
 */
#pragma once

#include "diagnose/explain/events.h"

enum {
    STILL_THERE = UINT32_MAX
};

/*
 * Times are indices in the list of events. A refill is a retain that may have stored a reference
 * over a stale copy of the value. No search can see that, so it is made to end one stay and begin
 * another.
 */
struct stay {
    struct ledger_slot slot;
    uint32_t began;     /* the first search that saw the value here, or the refill */
    uint32_t ended;     /* the first search that no longer saw it, or the next refill */
    const char *name;   /* of its local variable, or NULL */
    bool is_refill;     /* it began with a refill */
    bool may_be_source; /* of a refill: the retain may as well have copied the handle from here */
    bool is_by_wrapper; /* of a refill: a wrapper at this very place retained */
    bool is_refilled;
    bool is_bare;    /* a local that is nothing but the handle */
    bool is_object;  /* a bare local that is a wrapper in a register */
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
