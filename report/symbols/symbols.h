/*
 * Turns addresses into functions, files and lines. The modules and frames that it returns are not
 * in the pool, and last until refaudit exits.
 */
#pragma once

#include "model/model.h"
#include "symbols/files/binary.h"

#include <elfutils/libdw.h>

enum {
    MAX_INLINED = 64
};

struct module;

struct frames {
    const struct frame *items; /* the innermost inlined one first */
    size_t count;
};

void symbols_set_search(const char *sysroot, const char *const *debug_dirs, size_t count);
struct module *symbols_module(const char *path, const struct ledger_module *record);
struct frames symbols_resolve(struct module *module, uint64_t return_address);

/*
 * Fills `scopes` with the function at the address and those inlined there, outermost first. Returns
 * how many. `scopes` needs room for MAX_INLINED.
 */
size_t symbols_scopes(struct module *module, uint64_t address, Dwarf_Die *scopes);

bool symbols_has_lines(struct module *module);
const struct binary *symbols_binary(struct module *module);

/* NULL if the module has no unwind table. */
Dwarf_CFI *symbols_unwind_table(struct module *module);

/* The address of the function with this symbol, or 0. */
uint64_t symbols_address_of(struct module *module, const char *symbol);

/* Names the variable at an address, or else its module. The variable's name is in the pool. */
struct holder symbols_global(struct module *module, uint64_t address);

/* Why the module's frames have no lines, or NULL if the module has debug information. */
const char *symbols_complaint(const struct module *module);

/* Where to read a source file that was compiled under this name. */
const char *symbols_source_path(const char *file);

/* Sets the fields that follow from a frame's names. */
void symbols_finish_frame(struct frame *frame);
