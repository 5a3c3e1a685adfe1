/* Says when a process keeps growing although its handles do not, so the search can move on. */
#pragma once

#include "model/model.h"

/* The process must have its totals. */
void diagnose_host_memory(struct report *report, struct process *process);
