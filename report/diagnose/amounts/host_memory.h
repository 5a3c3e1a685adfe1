/*
 * Adds a note if a process's memory keeps growing although its handles do not, so that the user
 * knows to look elsewhere.
 */
#pragma once

#include "model/model.h"

/* The process's totals must have been filled in. */
void diagnose_host_memory(struct report *report, struct process *process);
