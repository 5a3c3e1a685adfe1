#include "scan/heaps/blocks.h"

enum {
    POOL_HEADER = 48,
    LARGEST_POOLED = 512,
    TCMALLOC_OWNS = 1,
};

static struct {
    size_t (*jemalloc_size)(const void *block, int flags);
    size_t (*tcmalloc_size)(const void *block);
    int (*tcmalloc_ownership)(const void *block);
    size_t shadow_offset; /* AddressSanitizer's */
    uintptr_t python_integer_type;
} known;

void blocks_begin(void)
{
    known.jemalloc_size = NULL;
    known.tcmalloc_size = NULL;
    known.shadow_offset = known.python_integer_type = 0;
}

bool blocks_meet(const struct elf_image *module)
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
    if (!known.jemalloc_size && elf_find_function(module, "mallctl"))
        known.jemalloc_size = elf_find_function(module, "sallocx");
    if (!known.tcmalloc_size &&
        (known.tcmalloc_ownership = elf_find_function(module, "MallocExtension_GetOwnership")))
        known.tcmalloc_size = elf_find_function(module, "tc_malloc_size");
    return true;
}

/* CPython's pools of small objects, of 16 KiB since 3.10. Their headers check themselves. */
static enum block_answer python_block(struct region *region, uintptr_t address, uintptr_t pool_size,
                                      struct span *block)
{
    uintptr_t pool = address & ~(pool_size - 1);
    if (pool < region->span.start || pool + pool_size > region->span.end)
        return BLOCK_UNKNOWN;
    uintptr_t size = ((word_at(pool + 32) >> 32) + 1) * 16, offsets = word_at(pool + 40);
    if (size > LARGEST_POOLED || offsets >> 32 != pool_size - size)
        return BLOCK_UNKNOWN;
    /* Its free blocks are marked as seen, once. */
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
    /* The count of digits is shifted by 3 since 3.12. One that is not used holds anything. */
    uintptr_t count = word_at(block.start + 16), digits = word_at(block.start + 24);
    return (uint32_t)digits | (count == 2 || count == 2 << 3 ? digits >> 32 << 30 : 0);
}

static bool is_addressable(uintptr_t address)
{
    return *(const volatile int8_t *)((address >> 3) + known.shadow_offset) >= 0;
}

/* Red zones surround each block, and a freed one is poisoned. */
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

/* Both answer from tables that they read without a lock, but neither says where a block starts. */
static enum block_answer classed_block(const struct region *region, uintptr_t address,
                                       struct span *block)
{
    const void *pointer = (const void *)address;
    size_t size = known.jemalloc_size ? known.jemalloc_size(pointer, 0)
                  : known.tcmalloc_ownership(pointer) == TCMALLOC_OWNS
                      ? known.tcmalloc_size(pointer)
                      : 0;
    bool is_aligned_to_size = size <= SCAN_PAGE && !(size & (size - 1));
    block->start = address & ~(uintptr_t)(is_aligned_to_size ? size - 1 : 7);
    block->end = size < region->span.end - block->start ? block->start + size : region->span.end;
    /* jemalloc gives its least size for memory that is not its own. */
    return size > sizeof address ? BLOCK_IN_USE : BLOCK_UNKNOWN;
}

enum block_answer blocks_find(struct region *region, uintptr_t address, struct span *block)
{
    enum block_answer answer = glibc_heap_block(region, address, block);
    for (uintptr_t pool = 16 << 10; !answer && known.python_integer_type && pool >= SCAN_PAGE;
         pool /= 4)
        answer = python_block(region, address, pool, block);
    if (!answer && known.shadow_offset)
        answer = sanitized_block(region, address, block);
    if (!answer && (known.jemalloc_size || known.tcmalloc_size))
        answer = classed_block(region, address, block);
    return answer;
}
