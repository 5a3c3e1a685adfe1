/*
 * jemalloc has a two-level tree that maps a page to its extent. An extent is one large block, or a
 * slab of small blocks with a bit for each that is free. The tree lists all pages of a slab, but
 * only the first and last page of any other extent. A free block in a thread's cache looks as if it
 * were in use, in both kinds of extent.
 */
#include "scan/heaps/jemalloc.h"

enum {
    PAGE_SHIFT = 12,
    LEVEL_BITS = 18,
    LEAF_SHIFT = PAGE_SHIFT + LEVEL_BITS,
    LEVEL_SIZE = 8 << LEVEL_BITS,
    /* An entry of a leaf is the size class, the extent's address, and flags. */
    CLASS_SHIFT = 48,
    ENTRY_FLAGS = 63,
    IS_SLAB = 1,
    /* A free extent has a non-zero state, or, before 5.3, a size class one past the last. */
    STATE_BITS = 7 << 2,
    CLASSES = 232,
    EXTENT_ADDRESS = 8,
    EXTENT_SIZE = 16,
    EXTENT_FREE_BITS = 64,
    MOST_IN_SLAB = 512,
    /* Where the count of a slab's free blocks lies in the extent's first word. */
    FREE_COUNT_SHIFT = 28,
    FREE_COUNT_SHIFT_BEFORE_5_3 = 26,
    /* A cache starts with a pointer to its seldom used part, which points back at the bins. */
    CACHE_BINS = 8,
    SELDOM_USED_BINS = 32,
    BIN_SIZE = 24,
    BIN_LOW_BITS = 16,
    /* Before 5.3, the small bins are followed by some links, and then by pointers to all bins. */
    SMALL_CLASSES = 36,
    OLD_BINS_TO_POINTERS = SMALL_CLASSES * BIN_SIZE + 56,
    OLD_BIN_BASE = 16,
};

static struct {
    struct span data;
    uintptr_t root;
    large_blocks large;
    size_t good_slabs, bad_slabs;
    bool is_trusted, has_cache;
} heap;

void jemalloc_begin(struct span data)
{
    heap = (__typeof__(heap)){.data = data};
}

/* 8, 16, 32, 48, 64, and then four classes for each doubling. */
static uintptr_t size_of_class(uintptr_t size_class)
{
    if (size_class <= 4)
        return size_class ? 16 * size_class : 8;
    return (5 + (size_class - 5) % 4) << (4 + (size_class - 5) / 4);
}

static uintptr_t extent_of(uintptr_t entry)
{
    return entry & ((UINT64_C(1) << CLASS_SHIFT) - 1) & ~(uintptr_t)ENTRY_FLAGS;
}

static bool is_slab_in_use(uintptr_t entry)
{
    return (entry & (IS_SLAB | STATE_BITS)) == IS_SLAB;
}

static struct span pages_of(uintptr_t extent)
{
    uintptr_t start = word_at(extent + EXTENT_ADDRESS) >> PAGE_SHIFT << PAGE_SHIFT;
    return (struct span){start,
                         start + (word_at(extent + EXTENT_SIZE) >> PAGE_SHIFT << PAGE_SHIFT)};
}

static uintptr_t entry_at(uintptr_t address)
{
    uintptr_t leaf = address >> CLASS_SHIFT ? 0 : word_at(heap.root + 8 * (address >> LEAF_SHIFT));
    return leaf ? word_at(leaf + 8 * (address >> PAGE_SHIFT) % LEVEL_SIZE) : 0;
}

static bool slab_adds_up(uintptr_t extent, uintptr_t bytes, uintptr_t size)
{
    if (bytes % size || bytes / size > MOST_IN_SLAB)
        return false;
    uintptr_t free = 0, bits = word_at(extent), mask = 2 * MOST_IN_SLAB - 1;
    for (uintptr_t i = 0; i < bytes / size; i += 64)
        free += (uintptr_t)__builtin_popcountll(word_at(extent + EXTENT_FREE_BITS + i / 8));
    return free == (bits >> FREE_COUNT_SHIFT & mask) ||
           free == (bits >> FREE_COUNT_SHIFT_BEFORE_5_3 & mask);
}

static bool survey_entry(uintptr_t slot, uintptr_t leaf_of_page_0)
{
    uintptr_t entry = word_at(slot), extent = extent_of(entry), size_class = entry >> CLASS_SHIFT;
    if (!is_readable(extent, EXTENT_FREE_BITS + MOST_IN_SLAB / 8))
        return true;
    struct span pages = pages_of(extent), block = {0};
    if (pages.start != (slot - leaf_of_page_0) / 8 << PAGE_SHIFT)
        return true;
    if (is_slab_in_use(entry)) {
        bool is_good = size_class < CLASSES &&
                       slab_adds_up(extent, pages.end - pages.start, size_of_class(size_class));
        heap.good_slabs += is_good;
        heap.bad_slabs += !is_good;
        return true;
    }
    /* A large block starts at a random place in its first page. */
    if (size_class < CLASSES && !(entry & STATE_BITS)) {
        block.start = word_at(extent + EXTENT_ADDRESS);
        block.end = block.start + size_of_class(size_class);
    }
    if (block.end <= pages.end && (!block.end || is_readable(block.start, block.end - block.start)))
        PUSH(heap.large, (struct large_block){pages, block});
    return true;
}

static bool survey_leaf(uintptr_t slot, uintptr_t root)
{
    uintptr_t leaf = word_at(slot);
    if (!is_readable(leaf, LEVEL_SIZE)) {
        /* It may have been mapped since the search began. */
        heap.bad_slabs++;
        return true;
    }
    visit_table((struct span){leaf, leaf + LEVEL_SIZE}, survey_entry,
                leaf - (slot - root) / 8 * LEVEL_SIZE);
    return true;
}

/*
 * Tries a word of jemalloc's data as a slot of the tree's root. Each thread caches pairs of an
 * address and its leaf, and the root's slot for that address must hold the same leaf. Returns false
 * once the root is found.
 */
static bool try_root(uintptr_t slot, uintptr_t pair)
{
    uintptr_t root = slot - 8 * (word_at(pair) >> LEAF_SHIFT);
    if (word_at(slot) != word_at(pair + 8) || !span_holds(heap.data, root) ||
        root + LEVEL_SIZE > heap.data.end)
        return true;
    heap.large.count = heap.good_slabs = heap.bad_slabs = 0;
    visit_table((struct span){root, root + LEVEL_SIZE}, survey_leaf, root);
    heap.root = root;
    /* A running thread can make a few slabs fail the check, but with a wrong layout most fail. */
    heap.is_trusted = heap.good_slabs > 8 * heap.bad_slabs;
    return !heap.is_trusted;
}

void jemalloc_find_tables(struct span storage)
{
    for (uintptr_t pair = storage.start; !heap.is_trusted && pair + 16 <= storage.end; pair += 8) {
        uintptr_t address = word_at(pair);
        if (address && !(address % (1 << LEAF_SHIFT)) && !(address >> CLASS_SHIFT) &&
            is_readable(word_at(pair + 8), LEVEL_SIZE))
            visit_table(heap.data, try_root, pair);
    }
}

enum block_answer jemalloc_block(uintptr_t address, struct span *block)
{
    if (!heap.is_trusted)
        return BLOCK_UNKNOWN;
    uintptr_t entry = entry_at(address), extent = extent_of(entry);
    if (!is_slab_in_use(entry))
        return large_blocks_find(&heap.large, address, block);
    struct span pages = pages_of(extent);
    if (!span_holds(pages, address))
        return BLOCK_UNKNOWN;
    uint32_t size = (uint32_t)size_of_class(entry >> CLASS_SHIFT);
    uintptr_t index = (uint32_t)(address - pages.start) / size;
    *block = (struct span){pages.start + index * size, pages.start + (index + 1) * size};
    return word_at(extent + EXTENT_FREE_BITS + index / 64 * 8) >> index % 64 & 1 ? BLOCK_FREE
                                                                                 : BLOCK_IN_USE;
}

/* Marks the free blocks in one bin of a thread's cache: a stack of pointers that grows down. */
static void pass_stack(uintptr_t top, size_t bytes, uintptr_t size_class)
{
    struct span block;
    if (!is_readable(top, bytes))
        return;
    /* Skip the stack's own block: beyond the top, it still points at blocks that it handed out. */
    if (jemalloc_block(top + bytes - sizeof top, &block) == BLOCK_IN_USE)
        mark_skipped(block.start);
    for (uintptr_t slot = top; slot < top + bytes; slot += sizeof slot) {
        uintptr_t cached = word_at(slot);
        if (jemalloc_block(cached, &block) != BLOCK_IN_USE || block.start != cached ||
            block.end - block.start != size_of_class(size_class))
            return;
        mark_skipped(cached);
    }
}

/* A bin holds the address of its stack's top, and the low 16 bits of the base's address. */
static void pass_bins(uintptr_t bin, uintptr_t end)
{
    heap.has_cache = true;
    for (uintptr_t size_class = 0; bin + BIN_SIZE <= end && word_at(bin); bin += BIN_SIZE) {
        uintptr_t top = word_at(bin);
        pass_stack(top, (uint16_t)((word_at(bin + BIN_LOW_BITS) >> 32) - top), size_class++);
    }
}

/* Before 5.3, a bin holds a count of its blocks and the address of its stack's base. */
static void pass_old_bins(uintptr_t bin, uintptr_t end, uintptr_t size_class)
{
    heap.has_cache = true;
    for (; bin + BIN_SIZE <= end && word_at(bin + OLD_BIN_BASE); bin += BIN_SIZE) {
        size_t bytes = (word_at(bin) >> 32) * sizeof bin;
        pass_stack(word_at(bin + OLD_BIN_BASE) - bytes, bytes, size_class++);
    }
}

void jemalloc_mark_cached(struct span storage)
{
    for (uintptr_t at = storage.start; heap.is_trusted && at + 16 <= storage.end; at += 8) {
        uintptr_t value = word_at(at), back = value + SELDOM_USED_BINS;
        if (value % 8 || !span_holds(storage, value))
            continue;
        if (span_holds(storage, back) && word_at(back) == at + CACHE_BINS) {
            pass_bins(at + CACHE_BINS, storage.end);
        } else if (value + OLD_BINS_TO_POINTERS == at && span_holds(storage, word_at(at + 8))) {
            pass_old_bins(value, value + (uintptr_t)SMALL_CLASSES * BIN_SIZE, 0);
            pass_old_bins(word_at(at + 8), storage.end, SMALL_CLASSES);
        }
    }
}

bool jemalloc_is_understood(void)
{
    return heap.is_trusted && heap.has_cache;
}
