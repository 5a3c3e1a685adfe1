/* Writes a record in the ledger for every operation on a handle, as --trace asks. */
#pragma once

#include "handles/operation.h"

/*
 * The handle must be locked, which puts its operations in order. The call's stack must have been
 * captured.
 */
void trace_add(const struct operation *operation, const struct ledger_handle *handle,
               enum ledger_role role);
