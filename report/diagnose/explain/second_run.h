/*
 * What --explain adds to blame. Reading the first run's ledgers chooses the handles to follow, and
 * reading them again after the second run revises their blame. Without --explain these do nothing.
 */
#pragma once

#include "diagnose/blame.h"

struct second_run *second_run_new(void);

void second_run_note_handle(struct recording *recording, const struct call_pattern *pattern,
                            const struct ledger_handle *handle);
void second_run_note_finding(struct recording *recording, const struct call_pattern *pattern,
                             const struct finding *finding);

/* Once the report is judged: the value of the recorder's `follow`, or NULL if nothing is in doubt.
 */
const char *second_run_choose(struct second_run *run);

void second_run_read(struct second_run *run, struct ledger_file *file);

const struct blame *second_run_revise(struct recording *recording,
                                      const struct call_pattern *pattern,
                                      const struct blame *first);

/* The first run's reason, which may be NULL, with what the second run has to say. */
const char *second_run_why(struct recording *recording, const struct call_pattern *pattern,
                           const char *why);
