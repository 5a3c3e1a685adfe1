/* Finds the processes of a run that are still there when its command has ended. */
#pragma once

#include "model/model.h"

/* Names those that have no ledger so far, but may yet make one. */
void survivors_note(struct report *report, const char *run_id);
