/* Joins a native stack and the Python frames beneath it into one stack record. */
#pragma once

#include "call.h"

struct ledger_stack *script_stack_extend(const struct call *call, struct ledger_stack *native);
