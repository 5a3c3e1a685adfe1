/* Findings that a report shows as one. */
#pragma once

#include "model/model.h"

struct fold {
    struct finding sum;
    LIST(const struct finding *) parts;
    LIST(const struct finding *) in_same_cycle; /* the sums of other folds */
    size_t rank;
};

typedef LIST(struct fold *) fold_list;

/* Sums the findings that have equal keys, in the order of their first. A key of 0 leaves one out.
 */
fold_list folds_of(const struct report *report, uint64_t (*key_of)(const struct finding *finding));

/* One cycle is one mistake, so the first of the folds that it holds takes the place of the rest. */
fold_list folds_by_cycle(fold_list folds);
