/* Finds blocks from the chunk headers of glibc's malloc, wherever they form an unbroken chain. */
#pragma once

#include "scan/heaps/allocator.h"

/* libc_data is the C library's writable data, which holds the main arena. */
void glibc_heap_begin(struct span libc_data);

/* Lists the blocks that have a mapping of their own. After a fault, a second call resumes. */
void glibc_heap_find_mapped(void);

/* Marks the free blocks in one thread's cache. `storage` is libc's thread-local storage there. */
void glibc_heap_mark_cached(struct span storage);

/* Whether a thread's cache was found. There is none if another allocator has replaced glibc's. */
bool glibc_heap_is_understood(void);
enum block_answer glibc_heap_block(struct region *region, uintptr_t address, struct span *block);

/* The start of the first block beyond `after`, in use or not; 0 if there is none. */
uintptr_t glibc_heap_next(const struct region *region, uintptr_t after);
