/* Turns a ledger's raw stacks into frames, and picks the one that is the user's. */
#pragma once

#include "read/recording.h"

/* NULL if the ledger has no such stack. Otherwise it has at least one frame. */
const struct stack *stack_resolve(struct recording *recording, ledger_ref ref);

/* The object whose method made the call, when its stack was first seen. */
struct acting_object {
    uint64_t address; /* 0 when unknown */
    uint64_t size;    /* likewise */
    uint32_t order;   /* in which stacks were first seen */
    bool is_local;    /* so it lies there each time */
};

struct acting_object stacks_object(struct recording *recording, ledger_ref ref);

/* The same for the one call from that stack whose pointers these are. They may be NULL. */
struct acting_object stacks_object_at(struct recording *recording, ledger_ref ref,
                                      const struct ledger_pointers *pointers);

/* The module of a frame, or NULL. */
struct module *stacks_module(struct recording *recording, uint64_t frame);

/* The virtual machine that the module with this number is, or NULL. */
const struct machine *stacks_machine(const struct recording *recording, uint64_t number);

/* Names a variable whose address is written as a frame's is. */
struct holder stacks_global(struct recording *recording, uint64_t address);

/* The stacks themselves stay. */
void stacks_close(struct recording *recording);
