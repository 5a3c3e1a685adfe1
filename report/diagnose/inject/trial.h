/* One run of `inject`, and what each of its processes did about the failure. */
#pragma once

#include "model/model.h"

/* How a run's command ended. */
struct outcome {
    int pid;
    int status; /* as a shell gives it */
    int signal;
    uint64_t timed_out_ms; /* 0 unless it did */
    uint64_t duration_ms;
};

struct trial {
    const struct report *report;
    struct outcome outcome;
};

/* The normal run's process with the same command, and the same rank among such; or NULL. */
const struct process *trial_same_process(struct trial trial, const struct process *process,
                                         const struct report *normal);

/* After _exit, only the command's own status is known. */
bool trial_has_unknown_end(struct trial trial, const struct process *process);

bool trial_has_given_up(struct trial trial, const struct process *process);

/* A program that gives up need not clean up. Where it does, it must not skip a handle. */
bool trial_excuses(struct trial trial, const struct share *share);
