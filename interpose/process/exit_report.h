/* The report at exit of a program that was preloaded by hand, with no `refaudit run` above it. */
#pragma once

#include "common/ledger_format.h"

#include <stdbool.h>

/* distress is NULL when there is a ledger. May exit with the gate's status instead of returning. */
void exit_report(int status, const struct ledger_distress *distress);

/* The same in mid-run, for the handles made since a checkpoint. Returns whether any counts. */
bool exit_report_since(uint32_t checkpoint, const struct ledger_distress *distress);

/* Whether --fail-at means the latest attempt in the ledger. Only the reporter knows its lines. */
bool exit_report_asks_about_failure(void);
