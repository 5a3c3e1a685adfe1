/*
 * Tells the frames that a user could fix from foreign ones, which belong to the system, a runtime,
 * an installed package or a vendor's header.
 */
#pragma once

#include "model/model.h"

/*
 * Sets is_foreign, is_in_crate and only_forwards. The last is for a foreign frame that only passes
 * a call on, as those of libc, an interpreter or a vendor's header do.
 */
void foreign_classify(struct frame *frame);
