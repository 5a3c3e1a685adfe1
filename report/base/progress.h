/*
 * Shows progress on the terminal. The line about reading ledgers appears only once the reading has
 * taken a second.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

void progress_begin(size_t ledgers);
void progress_reach(size_t ledger);
void progress_end(void);

/* A bar for the runs of `inject`. It is wiped once all are done. */
void progress_show_runs(size_t done, size_t runs, uint64_t elapsed_ms);
