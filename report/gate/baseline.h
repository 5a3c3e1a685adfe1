/* Compares a report with a baseline, which is an earlier JSON report, to find what has changed. */
#pragma once

#include "gate/peaks.h"

struct named_amount {
    const char *name;
    struct amount amount;
};

/* A finding in the form in which it is compared. It comes from the baseline or from this run. */
struct known_finding {
    const char *fingerprint;
    const char *kind;
    const char *type;
    const char *call;
    const char *source;
    struct frame site;
    struct frame via;
    struct amount amount; /* its references are 0 if the baseline does not record them */
    bool matters;         /* neither a note nor suppressed */
    LIST(struct named_amount) by_process;
    struct amount left;      /* the part that no finding of the other report has matched yet */
    struct finding *finding; /* NULL if it comes from the baseline */
};

typedef LIST(struct known_finding) known_list;

struct baseline {
    bool is_given;
    bool has_labels;
    uint64_t repeats;
    const char *verdict;
    known_list findings;
    struct known_peaks peaks;
};

known_list baseline_of_report(const struct report *report);

/* Marks each finding as new, grown or known, and lists those that have been fixed. */
void baseline_apply(const struct baseline *baseline, struct report *report);
