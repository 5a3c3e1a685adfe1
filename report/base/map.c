#include "base/map.h"

#include <string.h>

#define uthash_malloc(size) pool_allocate(1, size)
#define uthash_free(pointer, size)
#define HASH_FUNCTION(key, length, hash) \
    ((hash) = (unsigned)hash_number(((const uint64_t *)(key))[0], ((const uint64_t *)(key))[1]))
#include <uthash.h>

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

/*
 * Never change hash_number or hash_text: findings' fingerprints are built on them, and users'
 * baselines hold those fingerprints.
 */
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
