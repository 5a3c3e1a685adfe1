/* The log of every operation that --trace asks for. */
#pragma once

#include "handles/operation.h"

/* Needs the handle's lock, which puts its operations in order, and the call's stack. */
void trace_add(const struct operation *operation, const struct ledger_handle *handle,
               enum ledger_role role);
