/* What a failure caused: the findings of its run, less those of the normal run. */
#pragma once

#include "diagnose/inject/trial.h"
#include "model/copy.h"

/* What all the failing runs are judged against, and what is kept of them. */
struct judge {
    struct trial normal;
    struct pool *lasting; /* the normal run's pool, which outlives that of each failing run */
    struct copies copies;
    struct map_entry *worst_cases; /* one for each finding */
};

struct consequences;

/*
 * The result is in the lasting pool, and points at nothing of the failing run. Runs may be judged
 * in any order: of two that are equally bad, the one with the lower number stands for a finding.
 */
const struct consequences *consequences_judge(struct judge *judge, struct trial failing,
                                              struct failure *failure, size_t number);

/*
 * Adds the findings, or counts the run as one that was not tried or that gave up. Every run must
 * have been judged by then.
 */
void consequences_add(struct report *result, const struct consequences *consequences);
