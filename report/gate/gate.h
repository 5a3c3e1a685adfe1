/* Decides which findings matter, the verdict, and whether the gate fails. */
#pragma once

#include "gate/baseline.h"
#include "gate/suppressions.h"
#include "model/options.h"

/* What the user has said not to fail on. */
struct allowances {
    rule_list rules;
    struct baseline baseline;
};

/* Exits on a mistake in any of their files. */
struct allowances gate_read_allowances(const struct options *options);

void gate_judge(struct report *report, const struct options *options,
                const struct allowances *allowances);
