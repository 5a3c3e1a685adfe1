/* Fetches missing binaries and debug files from the servers in DEBUGINFOD_URLS, if that is set. */
#pragma once

#include "common/ledger_format.h"

enum debuginfod_part {
    DEBUGINFOD_CODE,
    DEBUGINFOD_DEBUG,
};

/* The path of the file in the client's cache, or NULL. */
const char *debuginfod_fetch(const struct ledger_module *module, enum debuginfod_part part);

/* Why the servers gave nothing, as a clause for a message. NULL if no server is set. */
const char *debuginfod_complaint(void);
