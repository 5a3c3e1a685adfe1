/* Hashes a stack so that another run of the same build gets the same value for it. */
#pragma once

#include "common/ledger_format.h"

uint64_t stack_identity(const struct ledger_stack *stack);
