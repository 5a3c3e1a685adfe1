/*
 * Stores the names that a program gives its handles. Unlike other texts in the ledger, their
 * records are reused.
 */
#pragma once

#include "ledger/ledger.h"

/* Returns 0 once the ledger is out of room. */
ledger_ref names_add(const char *name);
void names_drop(ledger_ref name);
