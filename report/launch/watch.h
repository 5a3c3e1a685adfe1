/*
 * Looks after a run's ledgers while the command runs. It writes each process's resident memory into
 * its ledger, and keeps the ledger open, so that a cleaner of temporary files cannot take it away.
 */
#pragma once

#include "model/model.h"

struct watch;

/* The ledgers are the files in the folder whose names start with the prefix. */
struct watch *watch_begin(const char *folder, const char *prefix);

/* Visits the ledgers if that is due. Returns the milliseconds until it is due again. */
uint64_t watch_visit(struct watch *watch);

/* Adds the ledgers that were deleted but are still open to *ledgers. Returns their former names. */
text_list watch_end(struct watch *watch, text_list *ledgers, struct report *report);
