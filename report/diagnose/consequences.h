/* What a failure caused: the findings of its run, less those of the normal run. */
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

/* Adds the findings, or counts the run as one that was not tried or that gave up. */
void consequences_add(struct report *result, struct trial normal, struct trial failing,
                      struct failure *failure);
