/* Finds a file by its build-id anywhere beneath a folder, whatever it is called. */
#pragma once

#include "common/ledger_format.h"

#include <stddef.h>

/* The nth file with the module's build-id, or NULL. Each folder is read once. */
const char *debug_index_find(const char *folder, const struct ledger_module *module, size_t nth);

/* The module's build-id in hexadecimal, or "" if it has none. */
const char *debug_index_id(const struct ledger_module *module);
