/*
 * Merges findings that a report shows as one, such as those that reach one site through different
 * callers. Such a group is a fold: it has the findings (`parts`) and their total (`sum`).
 */
#pragma once

#include "model/model.h"

struct fold {
    struct finding sum;
    LIST(const struct finding *) parts;
    LIST(const struct finding *) in_same_cycle; /* the sums of folds that folds_by_cycle put here */
    size_t rank;
};

typedef LIST(struct fold *) fold_list;

/*
 * Makes one fold of all findings that have the same key. The folds are in the order of their first
 * findings. A finding whose key is 0 is left out.
 */
fold_list folds_of(const struct report *report, uint64_t (*key_of)(const struct finding *finding));

/*
 * One reference cycle is one mistake. So where a cycle holds the handles of several folds, only the
 * first stays in the list, and it names the others in in_same_cycle.
 */
fold_list folds_by_cycle(fold_list folds);
