/*
 * What the readers of glibc's, jemalloc's and tcmalloc's heaps share. The readers take no lock, and
 * never write to the program's memory.
 */
#pragma once

#include "scan/regions.h"

enum block_answer {
    BLOCK_UNKNOWN,
    BLOCK_FREE,
    BLOCK_IN_USE,
};

/*
 * Whether the range is word-aligned, and lay in the program's anonymous memory when the search
 * began.
 */
static inline bool is_readable(uintptr_t address, size_t size)
{
    const struct region *region = address % sizeof address ? NULL : region_at(address);
    return region && size <= region->span.end - address;
}

/*
 * Marks a block as already read, so that the search skips it. The functions with `pass` in their
 * names do this to free blocks.
 */
static inline void mark_skipped(uintptr_t block)
{
    struct region *region = region_at(block);
    if (region)
        region_mark(region, block, MARK_BLOCK);
}

/* Pages that hold a single block. `block` is empty if the pages are free. */
struct large_block {
    struct span pages;
    struct span block;
};

/* In order of address. */
typedef GROWING(struct large_block) large_blocks;

static inline enum block_answer large_blocks_find(const large_blocks *list, uintptr_t address,
                                                  struct span *block)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (list->items[middle].pages.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == list->count || address < list->items[low].pages.start)
        return BLOCK_UNKNOWN;
    *block = list->items[low].block;
    return block->start < block->end ? BLOCK_IN_USE : BLOCK_FREE;
}

/* Calls visit with the address of each non-zero word of a sparse table, until it returns false. */
static inline void visit_table(struct span table, bool (*visit)(uintptr_t slot, uintptr_t context),
                               uintptr_t context)
{
    while (table.start < table.end) {
        struct span part = regions_written_part(table);
        for (uintptr_t slot = part.start; slot < part.end; slot += sizeof slot)
            if (word_at(slot) && !visit(slot, context))
                return;
        table.start = part.end;
    }
}
