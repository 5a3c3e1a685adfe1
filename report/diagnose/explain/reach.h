/*
 * Works out which memory is within reach of the code that makes a retain or a release: its
 * variables, what they point at, and what its instructions name. A slot within reach is likely to
 * be the one that the call acts for.
 */
#pragma once

#include "symbols/stacks.h"

/* A variable, or what a pointer points at. */
struct area {
    uint64_t start;
    uint64_t size;
    /* 0 if the function that makes the call has it, 1 if its caller does, and so on. */
    unsigned caller;
    const char *name; /* set if this is a local structure or array; or NULL */
    bool is_this;
    bool is_constant; /* the function cannot write there */
};

/*
 * A bare local is a local variable that holds just the handle. It may be in a register, so a key
 * stands in for its address.
 */
struct bare_local {
    uint64_t key;
    unsigned caller;
    bool is_parameter;
    bool is_object; /* a wrapper that an optimiser keeps in a register */
};

struct reach {
    LIST(struct area) areas;
    LIST(struct bare_local) bare_locals;
    LIST(uint64_t) stores; /* the words that the code around a retain writes */
    uint64_t stack_start;  /* of the frames that were read */
    uint64_t stack_end;
    uint64_t argument; /* the address from which the handle was loaded, or 0 */
    /* The same one frame further out, for the call to the function that releases. */
    uint64_t callers_argument;
    uint64_t member_offset; /* the offset that the load of `argument` added to a pointer */
    uint64_t loose_offset;  /* the offset of either load, if its pointer is no longer known; or 0 */
    unsigned last_caller;   /* callers further out than this are ignored */
    bool is_from_slot;      /* the handle was loaded from something other than a bare local */
    bool is_release;
};

/* call may be NULL, and then nothing is within reach. */
struct reach reach_read(struct recording *recording, ledger_ref stack,
                        const struct ledger_call *call, uint64_t handle, bool is_release);

/* How directly the calling code can get at a slot, from least to most. */
enum closeness {
    OUT_OF_REACH,
    THROUGH_POINTER, /* an area leads to the slot's block, or lies in it */
    WITHIN_AREA,
    AT_MEMBER, /* at the very offset from which the handle was loaded */
    IN_BARE_LOCAL,
    IN_INSTRUCTION, /* the code loaded a release's handle from there, or stores there at a retain */
};

/* How one slot relates to the code that makes one call. */
struct contact {
    enum closeness closeness;
    unsigned caller;
    bool is_in_wrapper; /* the slot is in a small object whose method makes the call */
    bool is_constant;   /* the nearest function that has the slot cannot write there */
    bool is_passed_on;  /* a function further in has the handle as a parameter */
    bool is_shadowed;   /* the handle is just as near in a bare local */
};

/* Returns the nearest contact that any of the few innermost functions has with the slot. */
struct contact reach_contact(const struct reach *reach, const struct ledger_slot *slot);
bool contact_is_nearer(struct contact left, struct contact right);

/* The area that has this address, by preference one with a name; or NULL. */
const struct area *reach_area_at(const struct reach *reach, uint64_t address);

static inline uint64_t slot_address(const struct ledger_slot *slot)
{
    return slot->address & ~(uint64_t)(SLOT_IS_ON_STACK | SLOT_IS_UNBOUNDED);
}
