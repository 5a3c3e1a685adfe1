/* The names that a program gives its handles. Their records are reused, unlike other texts. */
#pragma once

#include "ledger/ledger.h"

/* 0 once the ledger is out of room. */
ledger_ref names_add(const char *name);
void names_drop(ledger_ref name);
