/* Matches a rule's pattern against frames. Each distinct text is tried once for each pattern. */
#pragma once

#include "model/options.h"

struct pattern {
    const char *text;
    const char *file; /* where it reads as FILE:LINE */
    uint64_t line;
};

struct matcher {
    const char *root; /* of the checkout */
    struct map_entry *texts;
    struct map_entry *frames;
    struct map_entry *stacks;
    LIST(struct subject *) subjects;
};

/* Returns why no frame could ever match it, or NULL. */
const char *pattern_parse(struct pattern *pattern, char *text);

/* A stack, made ready for matching. */
struct prepared {
    struct subject **frames;
    const struct pattern *found; /* by patterns_find, in one of them */
};

const struct prepared *patterns_prepare(struct matcher *matcher, const struct stack *stack);

bool pattern_matches(const struct pattern *pattern, struct subject *frame);

/* Marks the stacks prepared so far in which a frame matches, without walking the others. */
void patterns_find(struct matcher *matcher, const struct pattern *pattern);
