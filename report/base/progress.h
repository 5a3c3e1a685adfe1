/* A line on the terminal that appears only once reading has taken a second. */
#pragma once

#include <stddef.h>

void progress_begin(size_t ledgers);
void progress_reach(size_t ledger);
void progress_end(void);
