/* Runs of a command in the background, each in a session that ends with it. */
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
    text_list survivors; /* of the command, which were ended with it */
    void *subject;
};

/* Its run must be open, and signals held. Returns 0, or the status for a command that cannot run.
 */
int jobs_start(struct job *job, char **command, const char *recorder_options);

/*
 * Returns one that has ended, or NULL after a while. If we are asked to stop, it ends them all, and
 * sets *stop_signal.
 */
struct job *jobs_wait(struct job *jobs, size_t count, int *stop_signal);
