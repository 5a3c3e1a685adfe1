/* Names a stack in a way that another run of the same build can recognise. */
#pragma once

#include "common/ledger_format.h"

uint64_t stack_identity(const struct ledger_stack *stack);
