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
};

/* Returns why no frame could ever match it, or NULL. */
const char *pattern_parse(struct pattern *pattern, char *text);

/* The frames of a stack, made ready for matching. */
struct subject *const *patterns_prepare(struct matcher *matcher, const struct stack *stack);

bool pattern_matches(const struct pattern *pattern, struct subject *frame);
