/*
 * A snapshot is what one search for holders kept of the program's memory: some blocks, and the
 * pointers (links) among them.
 */
#pragma once

#include "read/recording.h"

struct link_range {
    const struct ledger_link *items;
    size_t count;
};

struct snapshot {
    struct recording *recording;
    const struct ledger_search *search;
    LIST(const struct ledger_node *) blocks; /* by address */
    LIST(const struct ledger_node *) roots;
    LIST(const struct ledger_node *) frames;
    LIST(const struct ledger_node *) handles; /* by address */
    LIST(struct ledger_link) links;           /* by slot */
};

struct snapshot *snapshot_read(struct recording *recording, const struct ledger_search *search);

/* These return NULL, or 0, for what was not kept. */
const struct ledger_node *snapshot_block(const struct snapshot *snapshot, uint64_t address);
const struct ledger_node *snapshot_handle(const struct snapshot *snapshot, uint64_t value);
uint64_t snapshot_word(const struct snapshot *snapshot, uint64_t slot);

/* Returns the links whose slots lie from start up to end. */
struct link_range snapshot_links(const struct snapshot *snapshot, uint64_t start, uint64_t end);

static inline uint64_t node_end(const struct ledger_node *node)
{
    return node->address + node->size;
}
