#include "memory.h"

#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define uthash_malloc(size) pool_allocate(1, size)
#define uthash_free(pointer, size)
#define HASH_FUNCTION(key, length, hash) \
    ((hash) = (unsigned)hash_number(((const uint64_t *)(key))[0], ((const uint64_t *)(key))[1]))
#include <uthash.h>

struct pool_block {
    _Alignas(max_align_t) struct pool_block *next;
};

static struct pool_block *pool;

char *format_arguments(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0) {
        fputs("refaudit: out of memory\n", stderr);
        exit(STATUS_OWN_FAILURE);
    }
    return text;
}

static PRINTF_LIKE(1, 0) void print_line(const char *format, va_list arguments)
{
    char *message = format_arguments(format, arguments);
    fputs("refaudit: ", stderr);
    text_print(stderr, message);
    fputc('\n', stderr);
    free(message);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    exit(STATUS_OWN_FAILURE);
}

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
    if (size && count > (SIZE_MAX - sizeof *pool) / size)
        fail("out of memory");
    struct pool_block *block = allocate(1, sizeof *block + count * size);
    block->next = pool;
    pool = block;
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
    while (pool) {
        struct pool_block *block = pool;
        pool = block->next;
        free(block);
    }
}

/* A list's capacity is its count rounded up to a power of two, so it need not be stored. */
void *list_grow(void *items, size_t count, size_t size)
{
    if (count & (count - 1))
        return items;
    void *larger = pool_allocate(count ? 2 * count : 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

struct map_entry {
    uint64_t key[2];
    void *value;
    UT_hash_handle hh;
};

void **map_slot(struct map_entry **map, uint64_t first_key, uint64_t second_key)
{
    const uint64_t key[] = {first_key, second_key};
    struct map_entry *entry;
    HASH_FIND(hh, *map, key, sizeof key, entry);
    if (!entry) {
        entry = pool_allocate(1, sizeof *entry);
        memcpy(entry->key, key, sizeof key);
        HASH_ADD(hh, *map, key, sizeof key, entry);
    }
    return &entry->value;
}

void *map_value(struct map_entry **map, uint64_t first_key, uint64_t second_key, size_t size)
{
    void **slot = map_slot(map, first_key, second_key);
    if (!*slot)
        *slot = pool_allocate(1, size);
    return *slot;
}

bool map_add(struct map_entry **map, uint64_t first_key, uint64_t second_key)
{
    void **slot = map_slot(map, first_key, second_key);
    bool is_new = !*slot;
    *slot = slot;
    return is_new;
}

/* Fingerprints are built on these two, and baselines hold fingerprints: they must never change. */
uint64_t hash_number(uint64_t hash, uint64_t number)
{
    hash = (hash * UINT64_C(0x100000001b3) ^ number) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ (hash >> 31)) * UINT64_C(0xbf58476d1ce4e5b9);
    return hash ^ (hash >> 29);
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    uint64_t sum = UINT64_C(0xcbf29ce484222325);
    for (; text && *text; text++)
        sum = (sum ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash_number(hash, sum);
}
