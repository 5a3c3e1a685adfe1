/* Tells the frames that a user could fix from those of the system, runtimes and vendors' headers.
 */
#pragma once

#include "model/model.h"

/* Sets is_passage and is_foreign. */
void foreign_classify(struct frame *frame);
