/* The findings of `inject`, turned round: what each failure causes. */
#pragma once

#include "model/model.h"

/* Failures that cause the same findings. */
struct failure_fold {
    failure_list failures;
    LIST(struct finding) findings; /* with the first failure's counts */
};

typedef LIST(struct failure_fold *) failure_fold_list;

/* In the order of the report's findings. */
failure_fold_list failures_fold(const struct report *report, bool with_all);
