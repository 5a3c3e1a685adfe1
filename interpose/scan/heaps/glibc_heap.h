/* Block bounds from the headers of glibc's malloc, wherever they form an unbroken chain. */
#pragma once

#include "scan/regions.h"

enum block_answer {
    BLOCK_UNKNOWN,
    BLOCK_FREE,
    BLOCK_IN_USE,
};

/* libc_data is where the first arena lies. */
void glibc_heap_begin(struct span libc_data);
enum block_answer glibc_heap_block(struct region *region, uintptr_t address, struct span *block);
