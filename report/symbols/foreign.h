/* Tells the frames that a user could fix from those of the system, runtimes and vendors' headers.
 */
#pragma once

#include "model/model.h"

bool foreign_frame(const struct frame *frame);
