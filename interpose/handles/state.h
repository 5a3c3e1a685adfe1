/* The events that change a handle's counts and flags. Those change nowhere but here. */
#pragma once

#include "ledger/ledger.h"

/* Set in the address of a handle that the program knows by another value. */
#define HANDLE_MADE_UP ((uintptr_t)1 << 63)

enum handle_event {
    HANDLE_IS_FIRST_SEEN,
    HANDLE_IS_MADE_ANEW,
    HANDLE_IS_ADOPTED,
    HANDLE_GAINS_REFERENCE,
    HANDLE_LOSES_REFERENCE,
    HANDLE_LOSES_ALL_REFERENCES,
    HANDLE_STAYS_FOR_CHILDREN,

    HANDLE_IS_LENT,
    HANDLE_IS_LENT_WHILE_DEAD,
    HANDLE_IS_SHOWN,
    HANDLE_IS_IGNORED,
    HANDLE_MEETS_UNKNOWN_FUNCTION,
    HANDLE_IS_AWAITED,
    HANDLE_IS_RESET,
    HANDLE_IS_RELEASED_IN_ADVANCE,
    HANDLE_USES_ADVANCE_RELEASE,
    HANDLE_ENTERS_QUARANTINE,
    HANDLE_LEAVES_QUARANTINE,
    HANDLE_IS_PASSED_BY_SWEEP,
    HANDLE_LOSES_ADDRESS,
    HANDLE_ENDS_WITH_PARENT,
    HANDLE_IS_FOUND,
    HANDLE_IS_NOT_FOUND,
    HANDLE_IS_NO_ADDRESS,
    HANDLE_AWAITS_NEW_SEARCH,

    HANDLE_JOINS_PARENT,
    HANDLE_JOINS_QUEUE,
    HANDLE_LEAVES_PARENT,
};

static inline __attribute__((always_inline)) void state_apply(struct ledger_handle *handle,
                                                              enum handle_event event)
{
    static const struct transition {
        uint16_t set, clear;
        int8_t references;
    } transitions[] = {
        [HANDLE_IS_FIRST_SEEN] = {.set = HANDLE_ADOPTED, .clear = UINT16_MAX},
        [HANDLE_IS_MADE_ANEW] = {.clear = UINT16_MAX},
        [HANDLE_IS_ADOPTED] = {.set = HANDLE_ADOPTED},
        [HANDLE_GAINS_REFERENCE] = {.clear = HANDLE_AGED, .references = 1},
        [HANDLE_LOSES_REFERENCE] = {.references = -1},
        [HANDLE_STAYS_FOR_CHILDREN] = {.set = HANDLE_REFUSED},
        [HANDLE_IS_LENT] = {.set = HANDLE_LENT},
        [HANDLE_IS_LENT_WHILE_DEAD] = {.set = HANDLE_LENT | HANDLE_LENT_WHILE_DEAD},
        [HANDLE_IS_SHOWN] = {.set = HANDLE_SHOWN},
        [HANDLE_IS_IGNORED] = {.set = HANDLE_IGNORED},
        [HANDLE_MEETS_UNKNOWN_FUNCTION] = {.set = HANDLE_IGNORED | HANDLE_ADOPTED},
        [HANDLE_IS_AWAITED] = {.set = HANDLE_COMPLETE},
        [HANDLE_IS_RESET] = {.clear = HANDLE_COMPLETE},
        [HANDLE_IS_RELEASED_IN_ADVANCE] = {.set = HANDLE_RELEASED_IN_ADVANCE},
        [HANDLE_USES_ADVANCE_RELEASE] = {.clear = HANDLE_RELEASED_IN_ADVANCE},
        [HANDLE_ENTERS_QUARANTINE] = {.set = HANDLE_QUARANTINED},
        [HANDLE_LEAVES_QUARANTINE] = {.clear = HANDLE_QUARANTINED},
        [HANDLE_IS_PASSED_BY_SWEEP] = {.set = HANDLE_AGED},
        [HANDLE_LOSES_ADDRESS] = {.set = HANDLE_SUPERSEDED},
        [HANDLE_ENDS_WITH_PARENT] = {.set = HANDLE_SUPERSEDED | HANDLE_ORPHANED},
        [HANDLE_IS_FOUND] = {.set = HANDLE_HELD},
        [HANDLE_IS_NOT_FOUND] = {.set = HANDLE_LOST},
        [HANDLE_IS_NO_ADDRESS] = {.set = HANDLE_UNSEARCHABLE},
        [HANDLE_AWAITS_NEW_SEARCH] = {.clear = HANDLE_HELD | HANDLE_LOST},
        [HANDLE_JOINS_PARENT] = {.set = HANDLE_HOLDS_PARENT},
        [HANDLE_JOINS_QUEUE] = {.set = HANDLE_HOLDS_PARENT | HANDLE_COMPLETES},
        [HANDLE_LEAVES_PARENT] = {.clear = HANDLE_HOLDS_PARENT},
    };
    struct transition change = transitions[event];
    if (change.set || change.clear)
        STORE(handle->flags, (uint16_t)((handle->flags & ~change.clear) | change.set));
    /* The count changes last, since readers take a handle with references to be fully written. */
    if (change.references)
        STORE(handle->count, change.references > 0 ? handle->count + 1 : handle->count - 1);
    else if (event == HANDLE_LOSES_ALL_REFERENCES)
        STORE(handle->count, 0);
}

/* Unlike state_apply, this needs no lock. Returns the new count of children. */
static inline uint32_t state_add_children(struct ledger_handle *handle, uint32_t amount)
{
    return ADD(handle->children, amount);
}

static inline uint16_t handle_flags(const struct ledger_handle *handle)
{
    return LOAD(handle->flags);
}
