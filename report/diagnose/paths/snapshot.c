#include "diagnose/paths/snapshot.h"

static const struct ledger_piece *piece_after(const struct ledger_file *file, ledger_ref *ref)
{
    const struct ledger_piece *piece = ledger_get(file, *ref, LEDGER_PIECE);
    /* Pieces only ever lead forward, so a damaged chain cannot go round. */
    *ref = piece && piece->next > *ref ? piece->next : 0;
    return piece;
}

static void add_node(struct snapshot *snapshot, const struct ledger_node *node)
{
    if (node->kind == NODE_HANDLE)
        APPEND(snapshot->handles, node);
    else if (node->kind == NODE_FRAME)
        APPEND(snapshot->frames, node);
    if (node->kind == NODE_GLOBALS || node->kind == NODE_THREAD || node->kind == NODE_UPPER)
        APPEND(snapshot->roots, node);
    if (node->kind == NODE_BLOCK || node->kind == NODE_LOST_BLOCK || node->kind == NODE_STRETCH)
        APPEND(snapshot->blocks, node);
}

static int compare_nodes(const void *left, const void *right)
{
    return ORDER((*(const struct ledger_node *const *)left)->address,
                 (*(const struct ledger_node *const *)right)->address);
}

static int compare_links(const void *left, const void *right)
{
    return ORDER(((const struct ledger_link *)left)->slot,
                 ((const struct ledger_link *)right)->slot);
}

struct snapshot *snapshot_read(struct recording *recording, const struct ledger_search *search)
{
    struct snapshot *snapshot = pool_allocate(1, sizeof *snapshot);
    *snapshot = (struct snapshot){.recording = recording, .search = search};
    const struct ledger_piece *piece;
    for (ledger_ref ref = search->nodes; (piece = piece_after(recording->file, &ref));)
        for (size_t i = 0; i < piece->size / sizeof(struct ledger_node); i++)
            add_node(snapshot, (const struct ledger_node *)piece->words + i);
    for (ledger_ref ref = search->links; (piece = piece_after(recording->file, &ref));)
        for (size_t i = 0; i < piece->size / sizeof(struct ledger_link); i++)
            APPEND(snapshot->links, ((const struct ledger_link *)piece->words)[i]);
    SORT(snapshot->blocks, compare_nodes);
    SORT(snapshot->handles, compare_nodes);
    SORT(snapshot->links, compare_links);
    return snapshot;
}

/* The last node that starts at or before the address. */
static const struct ledger_node *node_before(const struct ledger_node *const *nodes, size_t count,
                                             uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (nodes[middle]->address <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low ? nodes[low - 1] : NULL;
}

const struct ledger_node *snapshot_block(const struct snapshot *snapshot, uint64_t address)
{
    const struct ledger_node *node =
        node_before(snapshot->blocks.items, snapshot->blocks.count, address);
    return node && address < node_end(node) ? node : NULL;
}

const struct ledger_node *snapshot_handle(const struct snapshot *snapshot, uint64_t value)
{
    const struct ledger_node *node =
        node_before(snapshot->handles.items, snapshot->handles.count, value);
    return node && node->address == value ? node : NULL;
}

static size_t links_before(const struct snapshot *snapshot, uint64_t slot)
{
    size_t low = 0, high = snapshot->links.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (snapshot->links.items[middle].slot < slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct link_range snapshot_links(const struct snapshot *snapshot, uint64_t start, uint64_t end)
{
    size_t first = links_before(snapshot, start), last = links_before(snapshot, end);
    return last > first ? (struct link_range){&snapshot->links.items[first], last - first}
                        : (struct link_range){0};
}

uint64_t snapshot_word(const struct snapshot *snapshot, uint64_t slot)
{
    struct link_range links = snapshot_links(snapshot, slot, slot + 1);
    return links.count ? links.items->value : 0;
}
