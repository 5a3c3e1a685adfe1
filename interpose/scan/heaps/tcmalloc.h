/* Block bounds and free blocks from the tables of gperftools' tcmalloc, with pages of 8 KiB. */
#pragma once

#include "scan/heaps/allocator.h"

/* data is the library's writable data, and storage is its thread-local storage in one thread. */
void tcmalloc_begin(struct span data);
void tcmalloc_find_tables(struct span storage);
void tcmalloc_pass_cache(struct span storage);

/* Whether its tables and caches were found, and passed their checks. */
bool tcmalloc_is_understood(void);
enum block_answer tcmalloc_block(uintptr_t address, struct span *block);
