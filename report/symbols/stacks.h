/* Turns a ledger's raw stacks into named frames, and picks each stack's site. */
#pragma once

#include "read/recording.h"

/* NULL if the ledger has no such stack. Otherwise it has at least one frame. */
const struct stack *stack_resolve(struct recording *recording, ledger_ref ref);

/* The object whose method made the call, when its stack was first seen. */
struct acting_object {
    uint64_t address; /* 0 when unknown */
    uint64_t size;    /* likewise */
    uint32_t order;   /* its stack's place in the order in which stacks were first seen */
    bool is_local;    /* it is a local variable, so each run of its function reuses the address */
};

struct acting_object stacks_object(struct recording *recording, ledger_ref ref);

/* As stacks_object, but for the one call at which `pointers` were saved. They may be NULL. */
struct acting_object stacks_object_at(struct recording *recording, ledger_ref ref,
                                      const struct ledger_pointers *pointers);

/* The module of a frame, or NULL. */
struct module *stacks_module(struct recording *recording, uint64_t frame);

/* The virtual machine that the module with this number implements, or NULL. */
const struct machine *stacks_machine(const struct recording *recording, uint64_t number);

/* Names a global variable. Its address is encoded like a frame, as a module and an offset. */
struct holder stacks_global(struct recording *recording, uint64_t address);

/* Frees the index of JIT names. The stacks that were resolved stay valid. */
void stacks_close(struct recording *recording);
