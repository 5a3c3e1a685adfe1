/*
 * Runs the reporter from inside the program. That gives the report at exit where the recorder was
 * preloaded by hand, without `refaudit run`, and serves requests in mid-run.
 */
#pragma once

#include "common/ledger_format.h"

#include <stdbool.h>

/* `distress` is NULL if there is a ledger. May exit with the gate's status rather than return. */
void exit_report(int status, const struct ledger_distress *distress);

/*
 * Reports in mid-run on the handles made since a checkpoint. Returns whether the reporter's verdict
 * is a failure.
 */
bool exit_report_since(uint32_t checkpoint, const struct ledger_distress *distress);

/*
 * Asks the reporter whether the latest ledger_attempt is at the place that --fail-at names. Only
 * the reporter can turn a stack into source lines.
 */
bool exit_report_asks_about_failure(void);
