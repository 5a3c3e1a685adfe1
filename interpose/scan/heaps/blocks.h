/* The bounds of the block that an address lies in, from whichever allocator made it. */
#pragma once

#include "linker/elf_image.h"
#include "scan/heaps/glibc_heap.h"

/* Shown each module in load order, after blocks_begin. Returns whether it is an allocator. */
void blocks_begin(void);
bool blocks_meet(const struct elf_image *module);

enum block_answer blocks_find(struct region *region, uintptr_t address, struct span *block);

/* CPython keeps a large integer in 30-bit digits. Returns the value, or 0 for any other block. */
uintptr_t blocks_python_integer(struct span block);
