#include "symbols/range_index.h"

#include "base/memory.h"

/* Ranges seldom nest, so only the last few that start before an address can contain it. */
enum {
    OVERLAPS_TRIED = 8
};

void range_index_add(struct range_index *index, struct range range)
{
    /* The linker leaves discarded code at address 0. */
    if (!range.start || range.end <= range.start)
        return;
    if (index->count == index->capacity) {
        index->capacity = 2 * index->capacity + 16;
        index->ranges = reallocarray(index->ranges, index->capacity, sizeof range);
        if (!index->ranges)
            fail("out of memory");
    }
    index->ranges[index->count++] = range;
    index->is_sorted = false;
}

static int compare_starts(const void *left, const void *right)
{
    return ORDER(((const struct range *)left)->start, ((const struct range *)right)->start);
}

size_t range_index_count_up_to(struct range_index *index, uint64_t address)
{
    if (!index->is_sorted && index->count)
        qsort(index->ranges, index->count, sizeof *index->ranges, compare_starts);
    index->is_sorted = true;
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (index->ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct range *range_index_find(struct range_index *index, uint64_t address)
{
    size_t low = range_index_count_up_to(index, address);
    for (size_t i = 1; i <= OVERLAPS_TRIED && i <= low; i++)
        if (address < index->ranges[low - i].end)
            return &index->ranges[low - i];
    return NULL;
}
