/* --explain: runs the command again, if the first run leaves doubt about which line leaked. */
#pragma once

#include "model/options.h"

/* What the second run needs. It is saved beforehand, since the first run changes or closes it. */
struct explain {
    struct second_run *second_run; /* NULL without --explain */
    char **environment;
    int input; /* a copy of stdin if that is a regular file, or else -1 */
    uint64_t began_ms;
};

/* Call this before the first run. It tells that run's recorder to number the handles. */
struct explain explain_prepare(struct options *options);

/*
 * Makes the second run, and revises the judged report unless that would change its verdict. Without
 * --explain, it only adds the command line for --explain to each unsure leak.
 */
void explain_report(const struct explain *explain, struct report *report,
                    const struct options *options, text_list ledgers);
