/* Writes notes in the ledger: facts that limit what the report can claim. */
#pragma once

#include "ledger/ledger.h"

/* Does nothing if the same note is there already. */
void notes_add(enum ledger_note_kind kind, const char *text);
bool notes_have_unknown_abi(void);
