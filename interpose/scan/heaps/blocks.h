/*
 * Finds the heap block that an address lies in, and whether it is free, whichever allocator made
 * it.
 */
#pragma once

#include "linker/elf_image.h"
#include "scan/heaps/glibc_heap.h"

void blocks_begin(void);

/*
 * Call this for each module in load order, with the module's thread-local storage in the calling
 * thread. Returns whether the module defines malloc.
 */
bool blocks_note_module(const struct elf_image *module, const void *storage);
void blocks_note_thread(uintptr_t thread_pointer);

/*
 * Call this in the helper process, before blocks_find. It reads the allocators' tables, and marks
 * what the search must skip: the free blocks in their caches, and the memory of the recorder and
 * the dynamic linker. After a fault, call it again and it resumes.
 */
void blocks_survey(void);

/* After the search: why the heap of the program's malloc could not be read, or NULL. */
const char *blocks_doubt(void);

enum block_answer blocks_find(struct region *region, uintptr_t address, struct span *block);

/*
 * Keeps the search from reading these pages whole, as it does where no allocator knows the blocks.
 * The first thread's thread-local storage lies in such pages, with a driver's or an allocator's
 * part next to the program's.
 */
void blocks_skip_pages(struct span span);

/*
 * If the block is a CPython integer, returns its value, and otherwise 0. CPython splits a large
 * integer into 30-bit digits, so a handle in one would not be seen as a word.
 */
uintptr_t blocks_python_integer(struct span block);
