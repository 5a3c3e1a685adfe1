/*
 * Runs the command in the background, for `inject` and --explain. Each job has its own session, and
 * all processes in that session are killed when the command ends.
 */
#pragma once

#include "diagnose/inject/trial.h"
#include "launch/run.h"

#define JOB_OUTPUT "output.txt"

struct job {
    struct run run;
    int pid; /* 0 once it has ended */
    uint64_t started_ms;
    uint64_t limit_ms; /* 0 for none */
    struct outcome outcome;
    struct ledger_killing killing;
    text_list survivors; /* the names of processes that outlived the command, and were killed */
    void *subject;
};

/*
 * First call run_open on job->run, and block signals. Returns 0, or the exit status to give if the
 * command cannot be started.
 */
int jobs_start(struct job *job, char **command, const char *recorder_options);

/*
 * Returns a job that has ended, or NULL after a short wait. If a signal asks refaudit to stop, this
 * ends all the jobs and sets *stop_signal.
 */
struct job *jobs_wait(struct job *jobs, size_t count, int *stop_signal);
