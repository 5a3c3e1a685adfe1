/* Works out what an injected failure caused: its run's findings, less those of a normal run. */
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
 * Judges one failing run. The result is in the lasting pool, and points at nothing of that run.
 * Runs may be judged in any order: if two are equally bad, the finding shows the one with the lower
 * number.
 */
const struct consequences *consequences_judge(struct judge *judge, struct trial failing,
                                              struct failure *failure, size_t number);

/*
 * Adds one run's findings to the result or, if it has none, lists the run as not tried, given up or
 * coped with. Every run must have been judged first.
 */
void consequences_add(struct report *result, const struct consequences *consequences);
