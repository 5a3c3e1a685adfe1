/* A hash map whose key is a pair of 64-bit numbers, and the hash functions that make such keys. */
#pragma once

#include "base/memory.h"

/*
 * A map is a pointer to this type, which starts as NULL; its entries live in the pool. map_slot
 * returns the address of a key's value, and first adds a NULL value if the key is new.
 */
struct map_entry;
void **map_slot(struct map_entry **map, uint64_t first_key, uint64_t second_key);

/* Returns the value for a key. A new key gets a value of `size` zeroed bytes. */
void *map_value(struct map_entry **map, uint64_t first_key, uint64_t second_key, size_t size);

/* For a map that serves as a set. Returns whether the key is new. */
bool map_add(struct map_entry **map, uint64_t first_key, uint64_t second_key);

uint64_t hash_number(uint64_t hash, uint64_t number);
uint64_t hash_text(uint64_t hash, const char *text);
