#include "scan/heaps/blocks.h"

#include "scan/heaps/jemalloc.h"
#include "scan/heaps/tcmalloc.h"

enum {
    POOL_HEADER = 48,
    LARGEST_POOLED = 512,
};

/* The allocators that keep free blocks in a cache for each thread. */
static const struct allocator {
    const char *marker; /* a function that it exports beside malloc */
    void (*begin)(struct span data);
    void (*find_tables)(struct span storage);
    void (*mark_cached)(struct span storage);
    bool (*is_understood)(void);
    const char *doubt;
} allocators[] = {
    {"mallctl", jemalloc_begin, jemalloc_find_tables, jemalloc_mark_cached, jemalloc_is_understood,
     "this build of jemalloc is not one that refaudit can read"},
    {"tc_malloc", tcmalloc_begin, tcmalloc_find_tables, tcmalloc_mark_cached,
     tcmalloc_is_understood, "this build of tcmalloc is not one that refaudit can read"},
    {"__libc_start_main", glibc_heap_begin, NULL, glibc_heap_mark_cached, glibc_heap_is_understood,
     "the program's malloc is not one that refaudit can read"},
};

static struct {
    /*
     * Each allocator's thread-local storage, as offsets from the thread pointer. Empty if the
     * allocator is not loaded.
     */
    struct span storage[COUNT_OF(allocators)];
    const struct allocator *first; /* the first in load order, which malloc binds to */
    GROWING(uintptr_t) threads;
    volatile size_t next_step;
    const struct kept_memory *volatile next_kept;
    const struct link_map *volatile next_module;
    size_t shadow_offset; /* AddressSanitizer's */
    uintptr_t python_integer_type;
} known;

void blocks_begin(void)
{
    known = (__typeof__(known)){.next_kept = memory_last_kept(), .next_module = _r_debug.r_map};
    for (size_t i = 0; i < COUNT_OF(allocators); i++)
        allocators[i].begin((struct span){0});
}

static void meet_allocator(size_t index, const struct elf_image *module, uintptr_t storage)
{
    struct span data = {0};
    for (const ElfW(Phdr) *header = module->headers;
         header < module->headers + module->header_count; header++) {
        uintptr_t start =
            header->p_type == PT_TLS ? storage - thread_pointer() : module->bias + header->p_vaddr;
        struct span span = {(start + 7) & ~(uintptr_t)7, (start + header->p_memsz) & ~(uintptr_t)7};
        if (header->p_type == PT_TLS && storage)
            known.storage[index] = span;
        else if (header->p_type == PT_LOAD && (header->p_flags & PF_W))
            data = span;
    }
    allocators[index].begin(data);
    known.first = known.first ? known.first : &allocators[index];
}

bool blocks_note_module(const struct elf_image *module, const void *storage)
{
    const ElfW(Sym) *integer_type = elf_find_symbol(module, "PyLong_Type");
    if (integer_type && !known.python_integer_type)
        known.python_integer_type = module->bias + integer_type->st_value;
    if (!elf_find_function(module, "malloc"))
        return false;
    size_t scale = 0, offset = 0;
    void (*describe_shadow)(size_t *, size_t *) =
        elf_find_function(module, "__asan_get_shadow_mapping");
    if (describe_shadow)
        describe_shadow(&scale, &offset);
    if (scale == 3)
        known.shadow_offset = offset;
    for (size_t i = 0; i < COUNT_OF(allocators); i++)
        if (known.storage[i].start == known.storage[i].end &&
            elf_find_symbol(module, allocators[i].marker))
            meet_allocator(i, module, (uintptr_t)storage);
    return true;
}

void blocks_note_thread(uintptr_t thread_pointer)
{
    PUSH(known.threads, thread_pointer);
}

/*
 * Marks pages as read. Where blocks are not known, the search keeps that mark on a page's last
 * word.
 */
static void close_pages(struct span span)
{
    for (uintptr_t page = span.start & ~(uintptr_t)(SCAN_PAGE - 1); page < span.end;
         page += SCAN_PAGE)
        mark_skipped(page + SCAN_PAGE - sizeof page);
}

void blocks_survey(void)
{
    /*
     * Go over the threads twice: first to find the allocators' tables, then to read the caches. A
     * cache can be read only with the tables, and not every thread leads to them.
     */
    size_t steps = known.threads.count * COUNT_OF(allocators);
    while (known.next_step < 2 * steps) {
        size_t step = known.next_step++, index = step % COUNT_OF(allocators);
        uintptr_t thread = known.threads.items[step % steps / COUNT_OF(allocators)];
        void (*visit)(struct span) =
            step < steps ? allocators[index].find_tables : allocators[index].mark_cached;
        if (visit)
            visit((struct span){thread + known.storage[index].start,
                                thread + known.storage[index].end});
    }
    glibc_heap_find_mapped();
    /*
     * Skip the recorder's memory and the dynamic linker's list of modules. They hold addresses that
     * are not the program's references: of handles, and of modules' ends.
     */
    while (known.next_kept) {
        const struct kept_memory *kept = known.next_kept;
        known.next_kept = kept->previous;
        close_pages((struct span){(uintptr_t)kept->start, (uintptr_t)(kept + 1)});
    }
    while (known.next_module) {
        const struct link_map *module = known.next_module;
        known.next_module = NULL;
        mark_skipped((uintptr_t)module);
        known.next_module = module->l_next;
    }
}

const char *blocks_doubt(void)
{
    return known.shadow_offset || !known.first || known.first->is_understood() ? NULL
                                                                               : known.first->doubt;
}

/*
 * Finds a block in CPython's pools of small objects, which have 16 KiB since 3.10. A pool is
 * recognised by two fields of its header that must agree.
 */
static enum block_answer python_block(struct region *region, uintptr_t address, uintptr_t pool_size,
                                      struct span *block)
{
    uintptr_t pool = address & ~(pool_size - 1);
    if (pool < region->span.start || pool + pool_size > region->span.end)
        return BLOCK_UNKNOWN;
    uintptr_t size = ((word_at(pool + 32) >> 32) + 1) * 16, offsets = word_at(pool + 40);
    if (size > LARGEST_POOLED || offsets >> 32 != pool_size - size)
        return BLOCK_UNKNOWN;
    /* The first time that a pool is met, mark its free blocks so that the search skips them. */
    uintptr_t free = region_mark(region, pool, MARK_BLOCK) ? word_at(pool + 8) : 0;
    while (free - pool < pool_size - 8 && region_mark(region, free, MARK_BLOCK))
        free = word_at(free);
    uint32_t offset = (uint32_t)(address - pool);
    if (offset < POOL_HEADER || offset >= (uint32_t)offsets || !(uint32_t)word_at(pool))
        return BLOCK_FREE;
    block->start = address - (offset - POOL_HEADER) % (uint32_t)size;
    block->end = block->start + size;
    return block->end <= pool + pool_size ? BLOCK_IN_USE : BLOCK_FREE;
}

uintptr_t blocks_python_integer(struct span block)
{
    if (block.end - block.start != 32 || !known.python_integer_type ||
        word_at(block.start + 8) != known.python_integer_type)
        return 0;
    /* Since 3.12 the count of digits is shifted left by 3. An unused digit may hold anything. */
    uintptr_t count = word_at(block.start + 16), digits = word_at(block.start + 24);
    return (uint32_t)digits | (count == 2 || count == 2 << 3 ? digits >> 32 << 30 : 0);
}

static bool is_addressable(uintptr_t address)
{
    return *(const volatile int8_t *)((address >> 3) + known.shadow_offset) >= 0;
}

/*
 * Finds a block from AddressSanitizer's shadow memory. Red zones surround each block, and a freed
 * block is poisoned.
 */
static enum block_answer sanitized_block(const struct region *region, uintptr_t address,
                                         struct span *block)
{
    *block = (struct span){address & ~(uintptr_t)7, address & ~(uintptr_t)7};
    if (!is_addressable(address))
        return BLOCK_FREE;
    while (block->start > region->span.start && is_addressable(block->start - 8))
        if (address - (block->start -= 8) > SCAN_PAGE)
            return BLOCK_UNKNOWN;
    if (block->start == region->span.start)
        return BLOCK_UNKNOWN;
    while (block->end < region->span.end && is_addressable(block->end))
        block->end += 8;
    return BLOCK_IN_USE;
}

enum block_answer blocks_find(struct region *region, uintptr_t address, struct span *block)
{
    enum block_answer answer = jemalloc_block(address, block);
    if (!answer)
        answer = tcmalloc_block(address, block);
    if (!answer)
        answer = glibc_heap_block(region, address, block);
    for (uintptr_t pool = 16 << 10; !answer && known.python_integer_type && pool >= SCAN_PAGE;
         pool /= 4)
        answer = python_block(region, address, pool, block);
    if (!answer && known.shadow_offset)
        answer = sanitized_block(region, address, block);
    return answer;
}

void blocks_skip_pages(struct span span)
{
    struct region *region = region_at(span.start);
    struct span block;
    if (region && !span_holds(region->stack, span.start) &&
        blocks_find(region, span.start, &block) == BLOCK_UNKNOWN)
        close_pages(span);
}
