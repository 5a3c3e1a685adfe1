/*
 * Improves blame with --explain's second run. The first run's ledgers are read twice: once to
 * choose the handles to follow, and again after the second run to revise their blame. Without
 * --explain, the functions that take a recording change nothing.
 */
#pragma once

#include "diagnose/blame.h"

struct second_run *second_run_new(void);

void second_run_note_handle(struct recording *recording, const struct call_pattern *pattern,
                            const struct ledger_handle *handle);
void second_run_note_finding(struct recording *recording, const struct call_pattern *pattern,
                             const struct finding *finding);

/*
 * Call this once the report has been judged. Returns the handles to follow, as the value of the
 * recorder's option `follow`, or NULL if nothing is in doubt.
 */
const char *second_run_choose(struct second_run *run);

void second_run_read(struct second_run *run, struct ledger_file *file);

const struct blame *second_run_revise(struct recording *recording,
                                      const struct call_pattern *pattern,
                                      const struct blame *first);

/* Returns the `why` line: the first run's, which may be NULL, with the second run's result. */
const char *second_run_why(struct recording *recording, const struct call_pattern *pattern,
                           const char *why);
