#include "words/failure_folds.h"

failure_fold_list failures_fold(const struct report *report, bool with_all)
{
    failure_fold_list singles = {0}, folds = {0};
    struct map_entry *by_failure = NULL, *by_findings = NULL;
    FOR_EACH(item, report->findings) {
        if (!with_all && !finding_is_shown(*item))
            continue;
        FOR_EACH(injected, (*item)->injected) {
            struct failure_fold *single =
                map_value(&by_failure, (uintptr_t)injected->failure, 0, sizeof *single);
            if (!single->failures.count) {
                APPEND(single->failures, injected->failure);
                APPEND(singles, single);
            }
            struct finding part = **item;
            part.bytes = part.bytes / part.count * injected->count;
            part.count = injected->count;
            APPEND(single->findings, part);
        }
    }
    FOR_EACH(single, singles) {
        uint64_t key = 0;
        /* The keys are added up, since another caller may give the same lines in another order. */
        FOR_EACH(finding, (*single)->findings)
            key += hash_number(0, finding_fold_key(finding));
        struct failure_fold **fold = (struct failure_fold **)map_slot(&by_findings, key, 0);
        if (*fold)
            APPEND((*fold)->failures, (*single)->failures.items[0]);
        else
            APPEND(folds, *fold = *single);
    }
    return folds;
}
