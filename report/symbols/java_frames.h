/* Tells the user's Java frames from those of a binding, such as LWJGL, and of the platform. */
#pragma once

#include "model/model.h"

/* Takes a stack's Java frames, innermost first, with the tags of their ledger_script_lines. */
void java_frames_classify(struct frame *frames, const uint8_t *tags, size_t count,
                          const char *call);
