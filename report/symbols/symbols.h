/* Turns addresses into functions, files and lines. What it returns lasts for the whole process. */
#pragma once

#include "model/model.h"

struct module;

struct frames {
    const struct frame *items; /* the innermost inlined one first */
    size_t count;
};

void symbols_set_search(const char *sysroot, const char *const *debug_dirs, size_t count);
struct module *symbols_module(const char *path, const struct ledger_module *record);
struct frames symbols_resolve(struct module *module, uint64_t return_address);

/* Names the variable at an address, or else its module. Pooled. */
struct holder symbols_global(struct module *module, uint64_t address);

/* Why the module's frames have no lines, or NULL if that needs no word. */
const char *symbols_complaint(const struct module *module);

/* Where to read a source file that was compiled under this name. */
const char *symbols_source_path(const char *file);

/* Sets the fields that follow from a frame's names. */
void symbols_finish_frame(struct frame *frame);
