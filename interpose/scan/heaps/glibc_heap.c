/*
 * A chunk holds the previous chunk's size, its own size with three flags, and then the user's
 * bytes.
 */
#include "scan/heaps/glibc_heap.h"

enum {
    ALIGNMENT = 16,
    HEADER = 16,
    LEAST_CHUNK = 32,
    PREVIOUS_IN_USE = 1,
    IS_MAPPED = 2,
    FLAGS = 7,
    /* A thread's cache has a list for each small size, and since 2.42 some for larger ones. */
    SMALL_CACHE_BINS = 64,
    ANY_SIZE = 0,
    /* Since 2.43, the lowest bit of a mapped chunk's first word says that its pages are huge. */
    HAS_HUGE_PAGES = 1,
    /*
     * The search for mapped chunks leaves a region after this many bytes without one, since a
     * sanitizer or a virtual machine may reserve terabytes.
     */
    LONGEST_GAP = 256 << 20,
    FETCH_AHEAD = 2048,
    /*
     * Arenas other than the main one have heaps of this size and alignment. The header of such a
     * heap says how much of it is in use.
     */
    HEAP_SIZE = 64 << 20,
    HEAP_USED_OFFSET = 16,
    /* In an arena, the fast bins lie just before the pointer to the top chunk. */
    FAST_BINS = 10,
    FAST_BINS_OFFSET = 16,
    LONGEST_BIN = 1 << 24,
};

static struct {
    struct span first_arena_area;
    large_blocks mapped;
    volatile uintptr_t next_page, gap_start;
    bool has_cache;
} glibc;

void glibc_heap_begin(struct span libc_data)
{
    glibc = (__typeof__(glibc)){.first_arena_area = libc_data};
}

static uintptr_t size_of(uintptr_t chunk)
{
    return word_at(chunk + 8) & ~(uintptr_t)FLAGS;
}

static size_t bit_of(const struct region *region, uintptr_t chunk)
{
    return (chunk - region->first_heap) / ALIGNMENT;
}

/*
 * Follows the chain of chunks, and notes their starts if a region is given. Returns where it
 * stopped: at the top chunk, where the chain breaks, or after `most` chunks.
 */
static uintptr_t walk(struct region *region, uintptr_t chunk, uintptr_t end, size_t most)
{
    for (uintptr_t size; most-- && (size = size_of(chunk)) >= LEAST_CHUNK && !(size % ALIGNMENT) &&
                         size <= end - chunk - HEADER;
         chunk += size) {
        __builtin_prefetch((const char *)chunk + FETCH_AHEAD);
        if (region)
            bit_set(region->chunk_starts, bit_of(region, chunk));
    }
    return chunk;
}

static bool is_last(uintptr_t chunk, uintptr_t end)
{
    return size_of(chunk) == end - chunk || end - chunk <= 2 * (uintptr_t)LEAST_CHUNK;
}

/*
 * A fast bin, or a list in a thread's cache. Its chunks are free, but look as if they were in use.
 */
struct free_list {
    uintptr_t head;   /* the address of the pointer to the first chunk */
    uintptr_t size;   /* of each chunk */
    uintptr_t offset; /* from a chunk to where its links point */
};

/* Since glibc 2.32, a link is stored XORed with its own address shifted right ("safe-linking"). */
static uintptr_t link_in(uintptr_t chunk, bool is_mixed)
{
    return word_at(chunk + HEADER) ^ (is_mixed ? (chunk + HEADER) >> 12 : 0);
}

/* Returns whether the whole list is well formed. With should_pass, it also marks the chunks. */
static bool follow_list(struct free_list list, uintptr_t link, bool is_mixed, bool should_pass)
{
    for (size_t i = 0; link && i < LONGEST_BIN; i++) {
        uintptr_t chunk = link - list.offset;
        if (chunk % ALIGNMENT || !is_readable(chunk, LEAST_CHUNK) ||
            (list.size != ANY_SIZE && size_of(chunk) != list.size))
            return false;
        if (should_pass)
            mark_skipped(chunk + HEADER);
        link = link_in(chunk, is_mixed);
    }
    return !link;
}

/*
 * Marks the chunks of a free list, but checks the list first. One that is broken, or that its
 * thread has just changed, may lead to blocks in use.
 */
static bool mark_free_list(struct free_list list)
{
    uintptr_t first = word_at(list.head);
    bool is_mixed = follow_list(list, first, true, false);
    return (is_mixed || follow_list(list, first, false, false)) && word_at(list.head) == first &&
           follow_list(list, first, is_mixed, true);
}

static void pass_fast_bins(uintptr_t bins)
{
    for (uintptr_t i = 0; i < FAST_BINS; i++) {
        uintptr_t head = bins + i * sizeof head, block = word_at(head) + HEADER;
        const struct region *region = region_at(block);
        /* This runs for each heap of the arena, so skip a list that is marked already. */
        if (region && !region_is_marked(region, block, MARK_BLOCK))
            mark_free_list((struct free_list){head, LEAST_CHUNK + i * ALIGNMENT, 0});
    }
}

/* A thread's cache (tcache) is a block with a count for each list, and then the lists' heads. */
static bool mark_cached(uintptr_t cache, size_t bins, size_t count_size)
{
    size_t size = bins * (count_size + sizeof cache), broken = 0;
    if (cache % ALIGNMENT || !is_readable(cache - HEADER, HEADER + size) ||
        size_of(cache - HEADER) - size - sizeof cache >= LEAST_CHUNK)
        return false;
    for (size_t i = 0; i < bins; i++)
        broken += !mark_free_list((struct free_list){
            cache + bins * count_size + i * sizeof cache,
            i < SMALL_CACHE_BINS ? LEAST_CHUNK + i * ALIGNMENT : ANY_SIZE, HEADER});
    return !broken;
}

void glibc_heap_mark_cached(struct span storage)
{
    /* The layouts of glibc 2.30 to 2.41, of 2.42 and later, and of releases before 2.30. */
    static const struct {
        uint8_t bins, count_size;
    } layouts[] = {{SMALL_CACHE_BINS, 2}, {SMALL_CACHE_BINS + 12, 2}, {SMALL_CACHE_BINS, 1}};
    for (uintptr_t at = storage.start; at < storage.end; at += sizeof at)
        for (size_t i = 0; i < COUNT_OF(layouts); i++)
            glibc.has_cache |= mark_cached(word_at(at), layouts[i].bins, layouts[i].count_size);
}

bool glibc_heap_is_understood(void)
{
    return glibc.has_cache;
}

/*
 * Notes where each chunk of a heap starts, and returns the top chunk. If the chain breaks, it
 * returns 0 and sets two bits in a row, which means that nothing is known from there on.
 */
static uintptr_t survey_heap(struct region *region, uintptr_t first, uintptr_t end)
{
    /* Start the bits at this heap. Large buffers may precede it in the mapping, and need none. */
    if (!region->chunk_starts) {
        region->first_heap = first & ~(uintptr_t)(SCAN_PAGE - 1);
        region->chunk_starts = scratch_take((region->span.end - region->first_heap) / 128 + 16);
    }
    if (!region->chunk_starts)
        return 0;
    uintptr_t last = walk(region, first, end, SIZE_MAX);
    bit_set(region->chunk_starts, bit_of(region, last));
    if (is_last(last, end)) {
        mark_skipped(last + HEADER);
        return last;
    }
    bit_set(region->chunk_starts, bit_of(region, last) + 1);
    return 0;
}

/* If a heap of an arena other than the main one starts here, how much of it is in use; else 0. */
static uintptr_t used_in_heap(const struct region *region, uintptr_t heap)
{
    if (heap % HEAP_SIZE || heap < region->span.start)
        return 0;
    uintptr_t arena = word_at(heap), used = word_at(heap + HEAP_USED_OFFSET);
    return arena % HEAP_SIZE <= 64 && region_at(arena) && !(used % SCAN_PAGE) &&
                   used <= HEAP_SIZE && used <= region->span.end - heap
               ? used
               : 0;
}

static void survey_further_heap(struct region *region, uintptr_t heap)
{
    uintptr_t used = used_in_heap(region, heap);
    if (!used)
        return;
    /* The headers before the first chunk differ in size between releases, so try each offset. */
    for (uintptr_t first = heap + 32; first < heap + SCAN_PAGE - HEADER; first += ALIGNMENT) {
        uintptr_t reached =
            word_at(first + 8) & PREVIOUS_IN_USE ? walk(NULL, first, heap + used, 8) : first;
        if (reached != first &&
            (is_last(reached, heap + used) || walk(NULL, reached, heap + used, 1) != reached)) {
            survey_heap(region, first, heap + used);
            pass_fast_bins(word_at(heap) + FAST_BINS_OFFSET);
            return;
        }
    }
}

static NOINLINE void survey(struct region *region)
{
    region->has_been_surveyed = true;
    struct span span = region->span;
    if (!region->is_brk_heap) {
        for (uintptr_t heap = (span.start + HEAP_SIZE - 1) & ~(uintptr_t)(HEAP_SIZE - 1);
             heap < span.end && heap - span.start < 1024 * (uintptr_t)HEAP_SIZE; heap += HEAP_SIZE)
            survey_further_heap(region, heap);
        return;
    }
    uintptr_t top = survey_heap(region, span.start, span.end);
    struct span area = glibc.first_arena_area;
    for (uintptr_t at = area.start + FAST_BINS * sizeof at; top && at < area.end; at += sizeof at)
        if (word_at(at) == top)
            pass_fast_bins(at - FAST_BINS * sizeof at);
}

/*
 * Reads a chunk that has a mapping of its own, or returns empty spans if this is none. Its first
 * word says how far into the mapping it lies. Its size reaches to the end of the mapping, or since
 * 2.43 to one header before that.
 */
static struct large_block mapped_chunk(const struct region *region, uintptr_t chunk)
{
    uintptr_t offset = word_at(chunk) & ~(uintptr_t)HAS_HUGE_PAGES, size = size_of(chunk);
    struct span pages = {chunk - offset, chunk + size + ((chunk + size) % SCAN_PAGE ? HEADER : 0)};
    bool fits = (word_at(chunk + 8) & FLAGS) == IS_MAPPED && size > HEADER &&
                size <= region->span.end - chunk && offset <= chunk - region->span.start &&
                !((pages.start | pages.end) % SCAN_PAGE);
    return fits ? (struct large_block){pages, {chunk + HEADER, pages.end}}
                : (struct large_block){0};
}

/* For an aligned block, glibc writes a second header and leaves the first. */
static struct large_block aligned_within(const struct region *region, struct large_block whole)
{
    for (uintptr_t step = 2 * (uintptr_t)LEAST_CHUNK; step <= HEAP_SIZE; step *= 2) {
        uintptr_t block = (whole.pages.start + step) & ~(step - 1);
        if (block >= whole.pages.end)
            break;
        struct large_block inner = mapped_chunk(region, block - HEADER);
        if (inner.pages.start == whole.pages.start && inner.pages.end == whole.pages.end)
            return inner;
    }
    return whole;
}

static void find_mapped_in(const struct region *region, struct span part)
{
    for (glibc.next_page = part.start; glibc.next_page < part.end;) {
        uintptr_t page = glibc.next_page;
        glibc.next_page += SCAN_PAGE;
        struct large_block found = mapped_chunk(region, page);
        uintptr_t end =
            found.pages.start == page ? found.pages.end : page + used_in_heap(region, page);
        if (end == page)
            continue;
        glibc.next_page = glibc.gap_start = end;
        if (found.pages.start == page)
            PUSH(glibc.mapped, aligned_within(region, found));
    }
}

void glibc_heap_find_mapped(void)
{
    for (const struct region *region; (region = region_from(glibc.next_page));) {
        if (glibc.next_page <= region->span.start)
            glibc.next_page = glibc.gap_start = region->span.start;
        uintptr_t limit = glibc.gap_start + LONGEST_GAP;
        struct span rest = {glibc.next_page, limit < region->span.end ? limit : region->span.end};
        if (region->is_brk_heap || rest.start >= rest.end)
            glibc.next_page = region->span.end;
        else
            find_mapped_in(region, regions_written_part(rest));
    }
}

static NOINLINE enum block_answer block_outside_chains(const struct region *region,
                                                       uintptr_t address, struct span *block)
{
    enum block_answer answer = large_blocks_find(&glibc.mapped, address, block);
    if (answer || region->is_brk_heap)
        return answer;
    /* This page may hold the arena, which points at the free chunks, so it must not be read. */
    if (address % HEAP_SIZE < SCAN_PAGE && used_in_heap(region, address - address % HEAP_SIZE))
        return BLOCK_FREE;
    if (address % ALIGNMENT || address - HEADER < region->span.start)
        return BLOCK_UNKNOWN;
    *block = mapped_chunk(region, address - HEADER).block;
    return block->end ? BLOCK_IN_USE : BLOCK_UNKNOWN;
}

/* The last bit of chunk_starts at or before the address in the same heap, as an address; or 0. */
static uintptr_t start_before(const struct region *region, uintptr_t address)
{
    uintptr_t floor = region->is_brk_heap ? 0 : address & ~(uintptr_t)(HEAP_SIZE - 1);
    size_t bit = bit_of(region, address), index = bit / 64;
    size_t least = floor > region->first_heap ? bit_of(region, floor) / 64 : 0;
    uint64_t word = region->chunk_starts[index] & UINT64_MAX >> (63 - bit % 64);
    while (!word && index > least)
        word = region->chunk_starts[--index];
    return word ? region->first_heap + (index * 64 + 63 - (size_t)__builtin_clzll(word)) * ALIGNMENT
                : 0;
}

enum block_answer glibc_heap_block(struct region *region, uintptr_t address, struct span *block)
{
    if (UNLIKELY(!region->has_been_surveyed))
        survey(region);
    uintptr_t chunk = region->chunk_starts && address >= region->first_heap + HEADER
                          ? start_before(region, address - HEADER)
                          : 0;
    if (!chunk)
        return block_outside_chains(region, address, block);
    size_t bit = bit_of(region, chunk);
    if (bit_is_set(region->chunk_starts, bit + 1) ||
        (bit && bit_is_set(region->chunk_starts, bit - 1)))
        return BLOCK_UNKNOWN;
    uintptr_t size = size_of(chunk);
    /* The address lies beyond the heap, or another thread has changed the chunk. */
    if (UNLIKELY(address - HEADER - chunk >= size))
        return block_outside_chains(region, address, block);
    if (size > region->span.end - chunk - HEADER || !(word_at(chunk + size + 8) & PREVIOUS_IN_USE))
        return BLOCK_FREE;
    *block = (struct span){chunk + HEADER, chunk + size + 8};
    return BLOCK_IN_USE;
}

uintptr_t glibc_heap_next(const struct region *region, uintptr_t after)
{
    size_t end = region->chunk_starts ? bit_of(region, region->span.end) : 0;
    for (size_t bit = after ? bit_of(region, after) : 0; bit + 1 < end; bit += 64 - bit % 64) {
        uint64_t rest = region->chunk_starts[bit / 64] >> bit % 64;
        if (rest) {
            bit += (size_t)__builtin_ctzll(rest);
            uintptr_t start = region->first_heap + bit * ALIGNMENT + HEADER;
            return start < region->span.end ? start : 0;
        }
    }
    return 0;
}
