/*
 * Reads suppression rules, and applies them to findings.
 *
 * A rule has the form KIND:PATTERN [type=T] [call=F] [max=N] [from=P] [at=site|caller].
 */
#pragma once

#include "gate/patterns.h"

struct rule {
    unsigned kinds; /* a bit for each finding kind that it applies to */
    struct pattern pattern;
    struct pattern from; /* must match the caller of the matching frame; its text may be NULL */
    const char *type;
    const char *call;
    uint64_t most;
    bool is_at_site;
    bool is_at_caller;
    bool is_stock;
    bool is_for_version_1; /* a stock rule that applies only to ledgers of version 1 */
    bool is_used;
    const char *description;
};

typedef LIST(struct rule) rule_list;

/* Returns the first mistake, with its file and line, or NULL. */
const char *suppressions_parse(rule_list *rules, char *text, const char *path);
const char *suppressions_read(rule_list *rules, const char *path);
void suppressions_add_stock(rule_list *rules);

/* Marks the findings that rules match, and lists the user's rules that match none. */
void suppressions_apply(rule_list rules, struct report *report, const struct options *options);
