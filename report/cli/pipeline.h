/* The steps that every command takes to make a report: read, diagnose, gate and render. */
#pragma once

#include "model/options.h"

#include <stdio.h>

/*
 * Reads the files that the options name, and checks that the outputs can be written, so that a
 * mistake shows before a long run.
 */
void pipeline_prepare(const struct options *options);

/*
 * Reads the suppressions and the baseline again, so that an edit shows in `top`. It does nothing if
 * one of them came through a pipe, which can be read only once.
 */
void pipeline_reread_allowances(const struct options *options);

/* Adds each ledger to the report. One that cannot be read becomes a problem in it. */
void pipeline_read(struct report *report, const struct options *options, text_list ledgers);

/* Adds a note on which call --fail-at made fail, or a problem if that call was never reached. */
void pipeline_note_failure(struct report *report, const struct options *options);

void pipeline_judge(struct report *report, const struct options *options);

/* Judges the report and writes every output. Returns the exit status that it calls for. */
int pipeline_finish(struct report *report, const struct options *options, FILE *standard);

/* As pipeline_finish, for a report that has been judged already. */
int pipeline_write(struct report *report, const struct options *options, FILE *standard);
