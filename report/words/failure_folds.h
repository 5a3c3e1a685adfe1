/* Regroups the findings of `inject` by the failure that caused them. */
#pragma once

#include "model/model.h"

/*
 * A failure fold is a group of injected failures that cause the same findings. The report shows it
 * as one entry.
 */
struct failure_fold {
    failure_list failures;
    LIST(struct finding) findings; /* with the first failure's counts */
};

typedef LIST(struct failure_fold *) failure_fold_list;

/* The folds are in the order of the report's findings. with_all includes hidden findings. */
failure_fold_list failures_fold(const struct report *report, bool with_all);
