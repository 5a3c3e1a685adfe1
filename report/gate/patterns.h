/*
 * Matches the pattern of a suppression rule against frames. Results are cached, so that a name that
 * many frames share is tried only once for each pattern.
 */
#pragma once

#include "model/options.h"

struct pattern {
    const char *text;
    const char *file; /* file and line are set if the text has the form FILE:LINE */
    uint64_t line;
};

struct matcher {
    const char *root; /* of the checkout */
    struct map_entry *texts;
    struct map_entry *frames;
    struct map_entry *stacks;
    LIST(struct subject *) subjects;
};

/* Returns an error message if no frame could ever match the pattern, or else NULL. */
const char *pattern_parse(struct pattern *pattern, char *text);

/* A stack, made ready for matching. */
struct prepared {
    struct subject **frames;
    const struct pattern *found; /* the last pattern that patterns_find matched in these frames */
};

const struct prepared *patterns_prepare(struct matcher *matcher, const struct stack *stack);

bool pattern_matches(const struct pattern *pattern, struct subject *frame);

/*
 * Sets `found` in each prepared stack that has a matching frame. It goes through the distinct
 * frames, so the other stacks cost nothing.
 */
void patterns_find(struct matcher *matcher, const struct pattern *pattern);
