/* Block bounds from the headers of glibc's malloc, wherever they form an unbroken chain. */
#pragma once

#include "scan/heaps/allocator.h"

/* libc_data is where the first arena lies. */
void glibc_heap_begin(struct span libc_data);

/* Lists the blocks that have a mapping of their own. After a fault, a second call goes on. */
void glibc_heap_find_mapped(void);

/* storage is libc's thread-local storage in one thread. */
void glibc_heap_pass_cache(struct span storage);

/* Whether a thread's cache was found. There is none if another allocator has taken its place. */
bool glibc_heap_is_understood(void);
enum block_answer glibc_heap_block(struct region *region, uintptr_t address, struct span *block);

/* The first chunk whose bytes start beyond an address, in use or not. Only its start is given. */
bool glibc_heap_next(struct region *region, uintptr_t after, struct span *block);
