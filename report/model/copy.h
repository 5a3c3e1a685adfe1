/* Copies parts of one report into the pool in use, so that the report's own pool can be released.
 */
#pragma once

#include "model/model.h"

/* What has been copied so far. Equal texts, frames and stacks share one copy. */
struct copies {
    struct map_entry *by_content;
};

const char *copy_shared_text(struct copies *copies, const char *text);

/* Leaves out the shares, timeline, moment and injected failures, which belong to the original's
 * run. */
struct finding copy_finding(struct copies *copies, const struct finding *original);
