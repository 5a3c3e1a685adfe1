/* Adds what one ledger shows to the report. Each finding kind has its own file. */
#pragma once

#include "model/options.h"
#include "read/recording.h"

void diagnose(struct report *report, struct ledger_file *file, const struct options *options);
