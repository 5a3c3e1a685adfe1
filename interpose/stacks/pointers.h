/* Keeps what the reporter needs in order to tell which object made a call. */
#pragma once

#include "ledger/ledger.h"
#include "stacks/unwinder.h"

ledger_ref pointers_keep(ledger_ref stack, const uintptr_t *words,
                         const struct unwound_stack *unwound);
