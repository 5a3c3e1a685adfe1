#include "diagnose/paths/pairs.h"

static struct link_range links_of(const struct snapshot *snapshot, const struct ledger_node *block)
{
    return snapshot_links(snapshot, block->address, node_end(block));
}

static bool has_value(struct link_range links, uint64_t value)
{
    for (size_t i = 0; i < links.count; i++)
        if (links.items[i].value == value)
            return true;
    return false;
}

static const struct ledger_node *first_handle(const struct snapshot *snapshot, struct link_range links)
{
    const struct ledger_node *handle = NULL;
    for (size_t i = 0; i < links.count && !handle; i++)
        handle = snapshot_handle(snapshot, links.items[i].value);
    return handle;
}

static const struct ledger_node *partner_of(const struct snapshot *snapshot,
                                            const struct ledger_node *block,
                                            const struct ledger_link *link)
{
    const struct ledger_node *next = snapshot_block(snapshot, link->value);
    return next && next != block && has_value(links_of(snapshot, next), block->address) ? next
                                                                                        : NULL;
}

/* By the addresses that lost objects point at. */
static struct map_entry *find_owned(const struct snapshot *snapshot)
{
    struct map_entry *owned = NULL;
    FOR_EACH(block, snapshot->blocks) {
        struct link_range links = links_of(snapshot, *block);
        if ((*block)->kind == NODE_LOST_BLOCK && !first_handle(snapshot, links))
            for (size_t i = 0; i < links.count; i++)
                *map_slot(&owned, links.items[i].value, 0) = (void *)*block;
    }
    return owned;
}

struct map_entry *pairs_find(const struct snapshot *snapshot)
{
    struct map_entry *pairs = NULL, *owned = find_owned(snapshot);
    FOR_EACH(block, snapshot->blocks) {
        struct link_range links = links_of(snapshot, *block);
        const struct ledger_node *handle = first_handle(snapshot, links);
        if (!handle || *map_slot(&owned, (*block)->address, 0))
            continue;
        for (size_t i = 0; i < links.count; i++) {
            const struct ledger_node *partner = partner_of(snapshot, *block, &links.items[i]);
            const struct ledger_node *other =
                partner ? first_handle(snapshot, links_of(snapshot, partner)) : NULL;
            if (other && !*map_slot(&owned, partner->address, 0))
                *map_slot(&pairs, handle->address, other->address) = (void *)partner;
        }
    }
    return pairs;
}
