/* Names generated code from the files that JITs write for perf: jitdumps and perf maps. */
#pragma once

#include "model/model.h"

/* A run's perf maps are in the folder refaudit-RUN-maps, beside its ledgers. */
#define JIT_MAPS_NAME "maps"

struct jit;

/* Never returns NULL. If the process left no such file, jit_describe simply finds no names. */
struct jit *jit_open(const struct process *process);
void jit_describe(struct jit *jit, struct frame *frame);
void jit_close(struct jit *jit);

/* Turns julia_name_123, from a JIT or a package image, into the function's own name, in place. */
bool jit_tidy_julia_name(char *name);
