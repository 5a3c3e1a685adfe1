/* Applies suppressions, the baseline and --fail-on. Decides the verdict, and if the run fails. */
#pragma once

#include "gate/baseline.h"
#include "gate/suppressions.h"
#include "model/options.h"

/* What the user has said not to fail on. */
struct allowances {
    rule_list rules;
    struct baseline baseline;
};

/* Exits with a message if a suppression file or the baseline has a mistake. */
struct allowances gate_read_allowances(const struct options *options);

void gate_judge(struct report *report, const struct options *options,
                const struct allowances *allowances);
