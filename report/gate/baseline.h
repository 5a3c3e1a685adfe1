/* An earlier JSON report, and what has changed since. */
#pragma once

#include "gate/peaks.h"

struct named_amount {
    const char *name;
    struct amount amount;
};

struct known_finding {
    const char *fingerprint;
    const char *kind;
    const char *type;
    const char *call;
    const char *source;
    struct frame site;
    struct frame via;
    struct amount amount; /* with no references, where a baseline does not have them */
    bool matters;         /* neither a note nor suppressed */
    LIST(struct named_amount) by_process;
    struct amount left;      /* not yet matched on the other side */
    struct finding *finding; /* where it stands for a current one */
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
