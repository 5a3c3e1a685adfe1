/* Maps and hashes. */
#pragma once

#include "base/memory.h"

/* Maps 64-bit keys to pointers, in the pool. Returns the value's place, which starts as NULL. */
struct map_entry;
void **map_slot(struct map_entry **map, uint64_t first_key, uint64_t second_key);

/* The value for a key, which starts as size zeroed bytes. */
void *map_value(struct map_entry **map, uint64_t first_key, uint64_t second_key, size_t size);

/* For a map that serves as a set. Returns whether the key is new. */
bool map_add(struct map_entry **map, uint64_t first_key, uint64_t second_key);

uint64_t hash_number(uint64_t hash, uint64_t number);
uint64_t hash_text(uint64_t hash, const char *text);
