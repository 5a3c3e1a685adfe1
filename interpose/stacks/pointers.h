/* Keeps what the reporter needs in order to tell which object made a call. */
#pragma once

#include "ledger/ledger.h"
#include "stacks/unwinder.h"

ledger_ref pointers_keep(ledger_ref stack, const uintptr_t *words,
                         const struct unwound_stack *unwound);

/* For --explain, which can afford more. The call starts zeroed. */
void pointers_copy_call(struct ledger_call *call, const uintptr_t *words,
                        const struct unwound_stack *unwound);
