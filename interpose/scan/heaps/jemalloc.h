/* Finds blocks, and which are free, from the tables of jemalloc 5 with pages of 4 KiB. */
#pragma once

#include "scan/heaps/allocator.h"

/* data is the library's writable data, and storage is its thread-local storage in one thread. */
void jemalloc_begin(struct span data);
void jemalloc_find_tables(struct span storage);
void jemalloc_mark_cached(struct span storage);

/* Whether its tables and a thread's cache were found, and passed their checks. */
bool jemalloc_is_understood(void);
enum block_answer jemalloc_block(uintptr_t address, struct span *block);
