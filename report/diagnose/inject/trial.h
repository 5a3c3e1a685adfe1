/*
 * A trial is one run of the command under `inject`. This tells what each of its processes did about
 * the failure.
 */
#pragma once

#include "model/model.h"

/* How a run's command ended. */
struct outcome {
    int pid;
    int status; /* as a shell gives it */
    int signal;
    uint64_t timed_out_ms; /* 0 unless it timed out */
    uint64_t duration_ms;
};

struct trial {
    const struct report *report;
    struct outcome outcome;
};

/*
 * Returns the normal run's process that has the same command, or NULL. If several have it, they are
 * matched in order.
 */
const struct process *trial_same_process(struct trial trial, const struct process *process,
                                         const struct report *normal);

/* A child that ends through _exit leaves no status. Only that of the command itself is known. */
bool trial_has_unknown_end(struct trial trial, const struct process *process);

bool trial_has_given_up(struct trial trial, const struct process *process);

/*
 * Whether these leaked handles are excused because their process gave up. Such a process need not
 * clean up. But if it released an older handle, it did clean up, and has missed these.
 */
bool trial_excuses(struct trial trial, const struct share *share);
