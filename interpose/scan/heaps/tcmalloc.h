/* Finds blocks, and which are free, from the tables of gperftools' tcmalloc with 8 KiB pages. */
#pragma once

#include "scan/heaps/allocator.h"

/* data is the library's writable data, and storage is its thread-local storage in one thread. */
void tcmalloc_begin(struct span data);
void tcmalloc_find_tables(struct span storage);
void tcmalloc_mark_cached(struct span storage);

/* Whether its tables and caches were found, and passed their checks. */
bool tcmalloc_is_understood(void);
enum block_answer tcmalloc_block(uintptr_t address, struct span *block);
