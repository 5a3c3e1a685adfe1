/* Turns a ledger's raw stacks into frames, and picks the one that is the user's. */
#pragma once

#include "read/recording.h"

/* NULL if the ledger has no such stack. Otherwise it has at least one frame. */
const struct stack *stack_resolve(struct recording *recording, ledger_ref ref);

/* Names a variable whose address is written as a frame's is. */
struct holder stacks_global(struct recording *recording, uint64_t address);

/* The stacks themselves stay. */
void stacks_close(struct recording *recording);
