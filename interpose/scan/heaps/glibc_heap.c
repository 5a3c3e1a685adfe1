/* A chunk is the previous one's size, its own size with three flags, and then the user's bytes. */
#include "scan/heaps/glibc_heap.h"

enum {
    ALIGNMENT = 16,
    HEADER = 16,
    LEAST_CHUNK = 32,
    PREVIOUS_IN_USE = 1,
    IS_MAPPED = 2,
    FLAGS = 7,
    LARGEST_CACHED = 1040,
    /* The heaps of further arenas have this size and alignment, and say how much is in use. */
    HEAP_SIZE = 64 << 20,
    HEAP_USED_OFFSET = 16,
    /* In an arena, the fast bins lie just before the pointer to the top chunk. */
    FAST_BINS = 10,
    FAST_BINS_OFFSET = 16,
    LONGEST_BIN = 1 << 24,
};

static struct span first_arena_area;

void glibc_heap_begin(struct span libc_data)
{
    first_arena_area = libc_data;
}

static uintptr_t size_of(uintptr_t chunk)
{
    return word_at(chunk + 8) & ~(uintptr_t)FLAGS;
}

static size_t bit_of(const struct region *region, uintptr_t chunk)
{
    return (chunk - region->span.start) / ALIGNMENT;
}

/* Returns where the chain ends: at the top chunk, or where it breaks. */
static uintptr_t walk(struct region *region, uintptr_t chunk, uintptr_t end, size_t most)
{
    for (uintptr_t size; most-- && (size = size_of(chunk)) >= LEAST_CHUNK && !(size % ALIGNMENT) &&
                         size <= end - chunk - HEADER;
         chunk += size)
        if (region)
            bit_set(region->chunk_starts, bit_of(region, chunk));
    return chunk;
}

static bool is_last(uintptr_t chunk, uintptr_t end)
{
    return size_of(chunk) == end - chunk || end - chunk <= 2 * (uintptr_t)LEAST_CHUNK;
}

/* Since glibc 2.32 a link in a free list is stored mixed with its own address. */
static uintptr_t link_in(uintptr_t chunk)
{
    return word_at(chunk + HEADER) ^ (chunk + HEADER) >> 12;
}

/* Their chunks look as if they were in use, so they are marked as seen. */
static void pass_fast_bins(uintptr_t bins)
{
    for (uintptr_t bin = bins; bin < bins + FAST_BINS * sizeof bin; bin += sizeof bin) {
        struct region *region;
        uintptr_t chunk = word_at(bin), size = LEAST_CHUNK + 2 * (bin - bins);
        for (int i = 0;
             i < LONGEST_BIN && !(chunk % ALIGNMENT) && (region = region_at(chunk + HEADER)) &&
             size_of(chunk) == size && region_mark(region, chunk + HEADER, MARK_BLOCK);
             i++) {
            chunk = link_in(chunk);
        }
    }
}

/* Returns the top chunk, or 0. A second bit, after a start, says that nothing is known from there.
 */
static uintptr_t survey_heap(struct region *region, uintptr_t first, uintptr_t end)
{
    if (!region->chunk_starts)
        region->chunk_starts = scratch_take((region->span.end - region->span.start) / 128 + 16);
    if (!region->chunk_starts)
        return 0;
    uintptr_t last = walk(region, first, end, SIZE_MAX);
    bit_set(region->chunk_starts, bit_of(region, last));
    if (is_last(last, end))
        return last;
    bit_set(region->chunk_starts, bit_of(region, last) + 1);
    return 0;
}

static void survey_further_heap(struct region *region, uintptr_t heap)
{
    uintptr_t arena = word_at(heap), used = word_at(heap + HEAP_USED_OFFSET);
    if (!arena || arena % HEAP_SIZE > 64 || !used || used % SCAN_PAGE ||
        used > region->span.end - heap)
        return;
    /* What precedes the first chunk differs in size between releases. */
    for (uintptr_t first = heap + 32; first < heap + SCAN_PAGE - HEADER; first += ALIGNMENT) {
        uintptr_t reached =
            word_at(first + 8) & PREVIOUS_IN_USE ? walk(NULL, first, heap + used, 8) : first;
        if (reached != first &&
            (is_last(reached, heap + used) || walk(NULL, reached, heap + used, 1) != reached)) {
            survey_heap(region, first, heap + used);
            pass_fast_bins(arena + FAST_BINS_OFFSET);
            return;
        }
    }
}

static SELDOM void survey(struct region *region)
{
    region->has_been_surveyed = true;
    struct span span = region->span;
    if (!region->is_break) {
        for (uintptr_t heap = (span.start + HEAP_SIZE - 1) & ~(uintptr_t)(HEAP_SIZE - 1);
             heap < span.end && heap - span.start < 1024 * (uintptr_t)HEAP_SIZE; heap += HEAP_SIZE)
            survey_further_heap(region, heap);
        return;
    }
    uintptr_t top = survey_heap(region, span.start, span.end);
    for (uintptr_t at = first_arena_area.start; top && at < first_arena_area.end; at += sizeof at)
        if (word_at(at) == top)
            pass_fast_bins(at - FAST_BINS * sizeof at);
}

/* In a thread's cache, a chunk has a link to one of its size, and then a random key. */
static bool is_cached(uintptr_t chunk, uintptr_t size)
{
    if (size > LARGEST_CACHED || !(word_at(chunk + HEADER + 8) >> 48))
        return false;
    uintptr_t next = link_in(chunk);
    return !next ||
           (!(next % ALIGNMENT) && region_at(next - HEADER) && size_of(next - HEADER) == size);
}

static enum block_answer mapped_chunk(const struct region *region, uintptr_t address,
                                      struct span *block)
{
    uintptr_t chunk = address - HEADER;
    if (address % ALIGNMENT || chunk < region->span.start ||
        (word_at(chunk + 8) & FLAGS) != IS_MAPPED)
        return BLOCK_UNKNOWN;
    uintptr_t size = size_of(chunk);
    *block = (struct span){address, chunk + size};
    bool fits = size > HEADER && size <= region->span.end - chunk &&
                (chunk - word_at(chunk)) % SCAN_PAGE == 0 && block->end % SCAN_PAGE == 0;
    return fits ? BLOCK_IN_USE : BLOCK_UNKNOWN;
}

/* The last marked place at or before the address, within one heap; or 0. */
static uintptr_t start_before(const struct region *region, uintptr_t address)
{
    uintptr_t floor = region->is_break ? 0 : address & ~(uintptr_t)(HEAP_SIZE - 1);
    size_t bit = bit_of(region, address), index = bit / 64;
    size_t least = floor > region->span.start ? bit_of(region, floor) / 64 : 0;
    uint64_t word = region->chunk_starts[index] & UINT64_MAX >> (63 - bit % 64);
    while (!word && index > least)
        word = region->chunk_starts[--index];
    return word ? region->span.start + (index * 64 + 63 - (size_t)__builtin_clzll(word)) * ALIGNMENT
                : 0;
}

enum block_answer glibc_heap_block(struct region *region, uintptr_t address, struct span *block)
{
    if (UNLIKELY(!region->has_been_surveyed))
        survey(region);
    uintptr_t chunk = region->chunk_starts && address >= region->span.start + HEADER
                          ? start_before(region, address - HEADER)
                          : 0;
    if (!chunk)
        return region->chunk_starts && address % HEAP_SIZE < SCAN_PAGE && !region->is_break
                   ? BLOCK_FREE /* the arena itself, which lists the free chunks */
                   : mapped_chunk(region, address, block);
    size_t bit = bit_of(region, chunk);
    if (bit_is_set(region->chunk_starts, bit + 1) ||
        (bit && bit_is_set(region->chunk_starts, bit - 1)))
        return BLOCK_UNKNOWN;
    uintptr_t size = size_of(chunk);
    if (size < LEAST_CHUNK || size > region->span.end - chunk - HEADER ||
        !(word_at(chunk + size + 8) & PREVIOUS_IN_USE) || is_cached(chunk, size))
        return BLOCK_FREE;
    *block = (struct span){chunk + HEADER, chunk + size + 8};
    return BLOCK_IN_USE;
}
