/*
 * Copies to the ledger the pointers in a call's registers and innermost frames. With debug
 * information, the reporter can tell from them which object made the call.
 */
#pragma once

#include "ledger/ledger.h"
#include "stacks/unwinder.h"

ledger_ref pointers_keep(ledger_ref stack, const uintptr_t *words,
                         const struct unwound_stack *unwound);

/* Copies more of the stack, for --explain, which can afford that. *call must start zeroed. */
void pointers_copy_call(struct ledger_call *call, const uintptr_t *words,
                        const struct unwound_stack *unwound);
