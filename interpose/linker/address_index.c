/*
 * The address space is cut into blocks, at three sizes. A range uses the smallest size that is
 * longer than itself, and is listed under the block of that size in which it starts. So the range
 * that holds an address starts in that address's block or in the one before, and few others do.
 */
#include "linker/address_index.h"

#include "base/base.h"

enum {
    BUCKETS = 4096
};

static const unsigned block_shifts[] = {18, 26, 63};
static struct indexed_range *buckets[BUCKETS];

static struct indexed_range **bucket_of(const struct indexed_range *range)
{
    size_t level = 0;
    while (level + 1 < COUNT_OF(block_shifts) && range->size >> block_shifts[level])
        level++;
    return &buckets[(range->start >> block_shifts[level]) % BUCKETS];
}

void address_index_add(struct indexed_range *range)
{
    struct indexed_range **bucket = bucket_of(range);
    STORE(range->next, *bucket);
    STORE(range->is_indexed, true);
    STORE(*bucket, range);
}

/* The range keeps its `next`, since a lookup in another thread may be about to follow it. */
void address_index_remove(struct indexed_range *range)
{
    struct indexed_range **link = bucket_of(range);
    while (*link != range)
        link = &(*link)->next;
    STORE(range->is_indexed, false);
    STORE(*link, range->next);
}

static struct indexed_range *find_in_block(uintptr_t block, uintptr_t address)
{
    struct indexed_range *range = LOAD(buckets[block % BUCKETS]);
    while (range && (address - range->start >= range->size || !LOAD(range->is_indexed)))
        range = LOAD(range->next);
    return range;
}

struct indexed_range *address_index_find(uintptr_t address)
{
    struct indexed_range *range = NULL;
    for (size_t level = 0; !range && level < COUNT_OF(block_shifts); level++) {
        uintptr_t block = address >> block_shifts[level];
        range = find_in_block(block, address);
        if (!range)
            range = find_in_block(block - 1, address);
    }
    return range;
}
