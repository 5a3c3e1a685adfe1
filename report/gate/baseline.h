/* An earlier JSON report, and what has changed since. */
#pragma once

#include "model/model.h"

struct named_count {
    const char *name;
    uint64_t count;
};

struct known_finding {
    const char *fingerprint;
    const char *kind;
    const char *type;
    const char *call;
    const char *source;
    struct frame site;
    uint64_t count;
    uint64_t bytes;
    bool matters; /* neither a note nor suppressed */
    LIST(struct named_count) by_process;
    struct known_finding *partner;
    struct finding *finding; /* where it stands for a current one */
};

typedef LIST(struct known_finding) known_list;

struct baseline {
    bool is_given;
    bool has_labels;
    const char *verdict;
    known_list findings;
};

known_list baseline_of_report(const struct report *report);

/* Sets each one's partner on the other side, where it has one. */
void baseline_pair(known_list old, known_list current);

/* Marks each finding as new, grown or known, and lists those that have been fixed. */
void baseline_apply(const struct baseline *baseline, struct report *report);
