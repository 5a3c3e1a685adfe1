/* Names generated code from the files that JITs write for perf: jitdumps and perf maps. */
#pragma once

#include "model/model.h"

/* A run's perf maps are in a folder beside its ledgers: refaudit-RUN- and then this. */
#define JIT_MAPS_NAME "maps"

struct jit;

/* Never NULL: a process without such a file has no names. */
struct jit *jit_open(const struct process *process);
void jit_describe(struct jit *jit, struct frame *frame);
void jit_close(struct jit *jit);

/* Turns julia_name_123, from a JIT or a package image, into the function's own name, in place. */
bool jit_tidy_julia_name(char *name);
