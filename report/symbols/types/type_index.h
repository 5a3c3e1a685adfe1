/*
 * An index of the global variables and structures in each module's debug information. It lasts
 * until refaudit exits.
 */
#pragma once

#include "symbols/symbols.h"

struct variable {
    const char *name;
    const char *function; /* the function that declares it, or NULL */
    uint64_t address;
    uint64_t size;
    Dwarf_Die type;
};

struct structure {
    const char *name; /* with its namespaces */
    Dwarf_Die die;
    uint64_t size;
};

typedef LIST(const struct structure *) structure_list;

/* The global or static at an address of the module's file, or NULL. */
const struct variable *type_index_variable(struct module *module, uint64_t address);

/* The structures with this name, ignoring namespaces and template arguments. */
structure_list type_index_named(struct module *module, const char *name);

/* The structures of this size, other than the standard library's. */
structure_list type_index_sized(struct module *module, uint64_t size);

/* A structure that is only declared is replaced by its definition, if a known module has that. */
Dwarf_Die type_index_complete(Dwarf_Die type);

/* The name of a structure, or of the typedef for one that has none; or NULL. */
const char *type_index_name(Dwarf_Die type);

/* Returns "Pool" for "app::Pool<int>". The result is in the pool. */
const char *type_name_stem(const char *name);
