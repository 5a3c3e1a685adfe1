/* The log of every operation that --trace asks for. */
#pragma once

#include "call.h"

/* Needs the handle's lock, which puts its operations in order, and the call's stack. */
void trace_add(const struct call *call, const struct ledger_handle *handle, enum ledger_role role);
