/* The bounds of the block that an address lies in, from whichever allocator made it. */
#pragma once

#include "linker/elf_image.h"
#include "scan/heaps/glibc_heap.h"

void blocks_begin(void);

/*
 * Shown each module in load order, with its thread-local storage in the calling thread. Returns
 * whether it is an allocator.
 */
bool blocks_meet(const struct elf_image *module, const void *storage);
void blocks_meet_thread(uintptr_t thread_pointer);

/*
 * In the helper, before any block is asked for: reads the allocators' tables, and marks the free
 * blocks in their caches, and the recorder's and the dynamic linker's own. After a fault, a second
 * call goes on.
 */
void blocks_survey(void);

/* After the search: why the blocks of the program's malloc were not known, or NULL. */
const char *blocks_doubt(void);

enum block_answer blocks_find(struct region *region, uintptr_t address, struct span *block);

/*
 * Keeps the search from reading these pages as memory without bounds. The first thread's storage
 * lies in such pages, and there the part of a driver or an allocator is next to the program's.
 */
void blocks_close_pages(struct span span);

/* CPython keeps a large integer in 30-bit digits. Returns the value, or 0 for any other block. */
uintptr_t blocks_python_integer(struct span block);
