/*
 * Copies parts of a report into the memory pool that is now in use, so that the report's own pool
 * can be released.
 */
#pragma once

#include "model/model.h"

/* What has been copied so far. Equal texts, frames and stacks share one copy. */
struct copies {
    struct map_entry *by_content;
};

const char *copy_shared_text(struct copies *copies, const char *text);

/*
 * The copy has no shares, timeline, moment or injected failures, since those belong to the run that
 * the original came from.
 */
struct finding copy_finding(struct copies *copies, const struct finding *original);
