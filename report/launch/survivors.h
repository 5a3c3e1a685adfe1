/* Finds the processes of a run that are still there when its command has ended. */
#pragma once

#include "model/model.h"

/* Adds a note that names the survivors that have no ledger so far, but may yet make GPU calls. */
void survivors_note(struct report *report, const char *run_id);
