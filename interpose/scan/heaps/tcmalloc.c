/*
 * tcmalloc has a two-level tree that maps a page to its run of pages, which tcmalloc calls a span.
 * A run is one large block, or is cut into small blocks of one size class. The tree lists all pages
 * of a run of small blocks, but only the first and last page of any other run. A free small block
 * is on a list in its run, in a thread's cache, or in the cache that all threads share.
 */
#include "scan/heaps/tcmalloc.h"

enum {
    PAGE_SHIFT = 13,
    LEAF_SHIFT = PAGE_SHIFT + 18,
    LEAF_SIZE = 8 << 18,
    ADDRESS_BITS = 48,
    ROOT_SIZE = 8 << (ADDRESS_BITS - LEAF_SHIFT),
    MOST_CLASSES = 128,
    RUN_LENGTH = 8,
    RUN_NEXT = 16,
    RUN_FREE_LIST = 32,
    RUN_STATE = 40, /* 16 bits count the blocks in use, 8 are the class, and 2 say if it is free */
    RUN_SIZE = 48,
    /* A thread's cache starts with a list for each class. */
    LIST_LENGTH = 8,
    LIST_BLOCK_SIZE = 24,
    LIST_SIZE = 32,
    /* For each class, the shared cache has batches: the first and last block of a list. */
    SHARED_CLASS = 8,
    SHARED_RUNS = 16, /* the heads of two rings of runs: with no free block, and with some */
    SHARED_BATCHES = 128,
    MOST_BATCHES = 64,
    BATCH_SIZE = 16,
    SHARED_BATCH_COUNT = SHARED_BATCHES + MOST_BATCHES * BATCH_SIZE,
    SHARED_SIZE = 1216,
    LONGEST_LIST = 1 << 16,
};

static struct {
    struct span data;
    uintptr_t root, shared_cache;
    uint32_t sizes[MOST_CLASSES];
    size_t class_count;
    large_blocks large;
    size_t good_runs, bad_runs;
    bool is_trusted;
} heap;

void tcmalloc_begin(struct span data)
{
    heap = (__typeof__(heap)){.data = data};
}

static struct span pages_of(uintptr_t run)
{
    uintptr_t first = word_at(run);
    return (struct span){first << PAGE_SHIFT, (first + word_at(run + RUN_LENGTH)) << PAGE_SHIFT};
}

static bool is_free(uintptr_t run)
{
    return word_at(run + RUN_STATE) >> 24 & 3;
}

/* The size of the run's small blocks, or 0 if it is free or one large block. */
static uint32_t block_size_of(uintptr_t run)
{
    return is_free(run) ? 0 : heap.sizes[(word_at(run + RUN_STATE) >> 16) % MOST_CLASSES];
}

static uintptr_t run_in(uintptr_t leaf, uintptr_t address)
{
    return word_at(leaf + 8 * (address >> PAGE_SHIFT) % LEAF_SIZE);
}

static enum block_answer small_block(uintptr_t address, struct span *block)
{
    uintptr_t leaf = address >> ADDRESS_BITS ? 0 : word_at(heap.root + 8 * (address >> LEAF_SHIFT));
    uintptr_t run = leaf ? run_in(leaf, address) : 0;
    uint32_t size = run ? block_size_of(run) : 0;
    struct span pages = size ? pages_of(run) : (struct span){0};
    if (!span_holds(pages, address))
        return BLOCK_UNKNOWN;
    block->start = address - (uint32_t)(address - pages.start) % size;
    block->end = block->start + size;
    return block->end <= pages.end ? BLOCK_IN_USE : BLOCK_FREE;
}

enum block_answer tcmalloc_block(uintptr_t address, struct span *block)
{
    if (!heap.is_trusted)
        return BLOCK_UNKNOWN;
    enum block_answer answer = small_block(address, block);
    return answer ? answer : large_blocks_find(&heap.large, address, block);
}

struct list {
    uintptr_t first, last;
    size_t length; /* SIZE_MAX unless it is a list of blocks of the right size, and unchanged */
};

static struct list read_list(uintptr_t head, uintptr_t size)
{
    struct list list = {word_at(head), 0, 0};
    struct span block;
    for (uintptr_t at = list.first; at; list.last = at, at = word_at(at))
        if (list.length++ == LONGEST_LIST || !region_at(at) ||
            small_block(at, &block) != BLOCK_IN_USE || block.start != at || block.end != at + size)
            return (struct list){.length = SIZE_MAX};
    return word_at(head) == list.first ? list : (struct list){.length = SIZE_MAX};
}

static void mark_free_list(struct list list)
{
    for (uintptr_t at = list.first; list.length-- && is_readable(at, sizeof at); at = word_at(at))
        mark_skipped(at);
}

static bool survey_entry(uintptr_t slot, uintptr_t leaf_of_page_0)
{
    uintptr_t run = word_at(slot);
    if (!is_readable(run, RUN_SIZE) || word_at(run) != (slot - leaf_of_page_0) / 8)
        return true;
    struct span pages = pages_of(run);
    uintptr_t size = block_size_of(run), bytes = pages.end - pages.start;
    if (size) {
        struct list list = read_list(run + RUN_FREE_LIST, size);
        bool is_good = list.length != SIZE_MAX &&
                       list.length + (uint16_t)word_at(run + RUN_STATE) == bytes / size;
        heap.good_runs += is_good;
        heap.bad_runs += !is_good;
        if (is_good)
            mark_free_list(list);
    } else if (is_free(run) || is_readable(pages.start, bytes)) {
        PUSH(heap.large, (struct large_block){pages, is_free(run) ? (struct span){0} : pages});
    }
    return true;
}

static bool survey_leaf(uintptr_t slot, uintptr_t root)
{
    uintptr_t leaf = word_at(slot);
    if (is_readable(leaf, LEAF_SIZE))
        visit_table((struct span){leaf, leaf + LEAF_SIZE}, survey_entry,
                    leaf - (slot - root) / 8 * LEAF_SIZE);
    return true;
}

/*
 * Tries a word of tcmalloc's data as the root's slot for a known block: it must point at a leaf
 * that leads to that block's run. Returns false once the root is found.
 */
static bool try_root(uintptr_t slot, uintptr_t block)
{
    uintptr_t root = slot - 8 * (block >> LEAF_SHIFT), leaf = word_at(slot);
    if (!span_holds(heap.data, root) || root + ROOT_SIZE > heap.data.end ||
        !is_readable(leaf, LEAF_SIZE))
        return true;
    uintptr_t run = run_in(leaf, block);
    if (!is_readable(run, RUN_SIZE) || !block_size_of(run) || !span_holds(pages_of(run), block))
        return true;
    heap.root = root;
    heap.large.count = heap.good_runs = heap.bad_runs = 0;
    visit_table((struct span){root, root + ROOT_SIZE}, survey_leaf, root);
    /* A running thread can make a few runs fail the check, but with a wrong layout most fail. */
    heap.is_trusted = heap.good_runs > 8 * heap.bad_runs;
    return !heap.is_trusted;
}

/* The shared cache is recognised as an array in which each element's size class is its index. */
static bool try_shared_cache(uintptr_t slot, uintptr_t unused)
{
    (void)unused;
    uintptr_t cache = slot - SHARED_CLASS - SHARED_SIZE;
    if (cache + heap.class_count * SHARED_SIZE > heap.data.end)
        return false;
    for (size_t i = 1; i < heap.class_count; i++)
        if (word_at(cache + i * SHARED_SIZE + SHARED_CLASS) != i)
            return true;
    heap.shared_cache = cache;
    return false;
}

/* Returns the address of some small block, or 0. */
static uintptr_t any_small_block(void)
{
    for (size_t i = 1; i < heap.class_count; i++) {
        for (size_t ring = 0; ring < 2; ring++) {
            uintptr_t head = heap.shared_cache + i * SHARED_SIZE + SHARED_RUNS + ring * RUN_SIZE;
            uintptr_t run = word_at(head + RUN_NEXT);
            if (is_readable(run, RUN_SIZE))
                return pages_of(run).start;
        }
    }
    return 0;
}

static void pass_batches(uintptr_t shared, uintptr_t size)
{
    for (size_t i = 0; i < MOST_BATCHES && i < (uint32_t)word_at(shared + SHARED_BATCH_COUNT);
         i++) {
        uintptr_t batch = shared + SHARED_BATCHES + i * BATCH_SIZE;
        struct list list = read_list(batch, size);
        /* A thread may have taken the batch meanwhile. */
        if (list.last && list.last == word_at(batch + 8) &&
            i < (uint32_t)word_at(shared + SHARED_BATCH_COUNT))
            mark_free_list(list);
    }
}

static uint32_t size_in_cache(uintptr_t cache, size_t size_class)
{
    return (uint32_t)word_at(cache + size_class * LIST_SIZE + LIST_BLOCK_SIZE);
}

/*
 * Counts the size classes in a thread's cache, whose sizes rise from 8 in class 1. Returns 0 if
 * this is no such cache.
 */
static size_t count_classes(uintptr_t cache)
{
    if (!is_readable(cache, (size_t)MOST_CLASSES * LIST_SIZE) || size_in_cache(cache, 1) != 8 ||
        size_in_cache(cache, 2) != 16)
        return 0;
    size_t count = 2;
    while (count < MOST_CLASSES && size_in_cache(cache, count) > size_in_cache(cache, count - 1))
        count++;
    return count;
}

void tcmalloc_find_tables(struct span storage)
{
    for (uintptr_t at = storage.start; !heap.is_trusted && at < storage.end; at += sizeof at) {
        uintptr_t cache = word_at(at);
        heap.class_count = count_classes(cache);
        if (!heap.class_count)
            continue;
        for (size_t i = 1; i < heap.class_count; i++)
            heap.sizes[i] = size_in_cache(cache, i);
        visit_table(heap.data, try_shared_cache, 0);
        if (heap.shared_cache)
            visit_table(heap.data, try_root, any_small_block());
        for (size_t i = 1; heap.is_trusted && i < heap.class_count; i++)
            pass_batches(heap.shared_cache + i * SHARED_SIZE, heap.sizes[i]);
    }
}

void tcmalloc_mark_cached(struct span storage)
{
    for (uintptr_t at = storage.start; heap.is_trusted && at < storage.end; at += sizeof at) {
        uintptr_t cache = word_at(at);
        if (count_classes(cache) != heap.class_count)
            continue;
        for (size_t i = 1; i < heap.class_count; i++) {
            struct list list = read_list(cache + i * LIST_SIZE, heap.sizes[i]);
            if (list.length == (uint32_t)word_at(cache + i * LIST_SIZE + LIST_LENGTH))
                mark_free_list(list);
        }
        return;
    }
}

bool tcmalloc_is_understood(void)
{
    return heap.is_trusted;
}
