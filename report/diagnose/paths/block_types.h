/*
 * Finds the type of a heap block that no typed pointer leads to, from its vtable or by looking for
 * a structure that fits it.
 */
#pragma once

#include "diagnose/paths/snapshot.h"
#include "symbols/types/layout.h"

struct block_types {
    const struct snapshot *snapshot;
    LIST(struct module *) modules; /* the user's own, with debug information */
    struct map_entry *slots;
    struct map_entry *by_block;
    struct map_entry *by_vtable;
};

struct block_type {
    uint64_t address; /* of the object, which a shared_ptr's counts may precede or point at */
    Dwarf_Die type;   /* empty if unknown */
    const char *name; /* a vtable gives this even without debug information; or NULL */
    bool is_shared;
};

/*
 * Whether the module's debug types are read. Those of the system's libraries and of runtimes are
 * not, since reading them would take longer than their names are worth.
 */
bool block_types_are_read(const struct recording *recording, uint64_t module_number);

void block_types_begin(struct block_types *types, const struct snapshot *snapshot);
const struct block_type *block_type_of(struct block_types *types, const struct ledger_node *block);

/* The same as layout_slot, but cached. */
const struct slot *block_types_slot(struct block_types *types, Dwarf_Die type, uint64_t offset);

/* Whether a word of this kind can be that handle, rather than a stale value in other data. */
bool block_types_can_hold(const struct block_types *types, const struct slot *slot,
                          const struct ledger_node *handle);
