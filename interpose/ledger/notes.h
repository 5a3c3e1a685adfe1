/* Facts that limit what the report can claim. */
#pragma once

#include "ledger/ledger.h"

/* Records each once. */
void notes_add(enum ledger_note_kind kind, const char *text);
bool notes_have_unknown_abi(void);
