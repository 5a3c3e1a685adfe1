#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct pool_block {
    _Alignas(max_align_t) struct pool_block *next;
};

static struct pool first_pool, *in_use = &first_pool;

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        fail("out of memory");
    return memory;
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_arguments(format, arguments);
    va_end(arguments);
    return text;
}

char *copy_text(const char *text)
{
    return text ? memcpy(allocate(strlen(text) + 1, 1), text, strlen(text) + 1) : NULL;
}

void *pool_allocate(size_t count, size_t size)
{
    if (size && count > (SIZE_MAX - sizeof(struct pool_block)) / size)
        fail("out of memory");
    struct pool_block *block = allocate(1, sizeof *block + count * size);
    block->next = in_use->blocks;
    in_use->blocks = block;
    return block + 1;
}

char *pool_text(const char *text)
{
    return text ? memcpy(pool_allocate(strlen(text) + 1, 1), text, strlen(text) + 1) : NULL;
}

char *pool_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_arguments(format, arguments);
    va_end(arguments);
    char *pooled = pool_text(text);
    free(text);
    return pooled;
}

void pool_release(void)
{
    while (in_use->blocks) {
        struct pool_block *block = in_use->blocks;
        in_use->blocks = block->next;
        free(block);
    }
}

struct pool *pool_use(struct pool *pool)
{
    struct pool *before = in_use;
    in_use = pool;
    return before;
}

/* A list's capacity is its count rounded up to a power of two, so it need not be stored. */
void *list_grow(void *items, size_t count, size_t size)
{
    if (count & (count - 1))
        return items;
    void *larger = pool_allocate(count ? 2 * count : 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}
