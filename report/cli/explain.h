/* --explain: runs the command a second time where a leak's line is in doubt. */
#pragma once

#include "model/options.h"

/* What the first run would otherwise change or close. */
struct explain {
    struct second_run *second_run; /* NULL without --explain */
    char **environment;
    int input; /* -1 unless it is a file */
    uint64_t began_ms;
};

/* Before the first run, whose recorder it tells to number the handles. */
struct explain explain_prepare(struct options *options);

/* Revises a judged report, and keeps its verdict. Without --explain it only offers that command. */
void explain_report(const struct explain *explain, struct report *report,
                    const struct options *options, text_list ledgers);
