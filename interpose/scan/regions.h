/*
 * Lists the regions of memory into which the search may follow a pointer: private, anonymous and
 * outside every module. That leaves out devices, files and the ledger. Each region also has marks,
 * which say what the search has visited.
 */
#pragma once

#include "api/api.h"
#include "scan/scratch.h"

enum {
    SCAN_PAGE = 4096
};

/*
 * The part of the search that starts in an API's runtime ignores that API's handles. It must not
 * hide blocks from the rest of the search, so each API has its own set of marks.
 */
enum {
    MARK_BLOCK,
    MARK_POINTER,
    MARKS_PER_SEARCH,
    MARK_KINDS = MARKS_PER_SEARCH * (API_COUNT + 1),
};

struct region {
    struct span span;
    bool is_brk_heap;  /* it is "[heap]", the area that brk extends */
    struct span stack; /* the part that is a thread's stack; pointers into it are not followed */
    uint64_t *(*marks)[MARK_KINDS]; /* for each 2 MiB and kind of mark, a bit for each word */
    bool has_been_surveyed;
    uint64_t *chunk_starts; /* in glibc's heaps, a bit for each 16 bytes, set at a chunk's start */
    uintptr_t first_heap;   /* the address that the first of those bits stands for */
};

/*
 * Reads the list of mappings from /proc. Returns false if the list cannot be read, or there is no
 * memory. Other threads go on, so a region may later be unmapped, or hold the search's own memory
 * (see scratch_holds).
 */
bool regions_read(void);
void regions_leave_out(struct span segment);
struct span regions_first_stack(void);
struct region *region_at(uintptr_t address);

/* The region that holds the address, or else the next one; NULL after the last. */
struct region *region_from(uintptr_t address);

/*
 * A region is one or more mappings that touch. Returns the start of the mapping that holds the
 * address, which must lie in a region.
 */
uintptr_t regions_mapping_start(uintptr_t address);

/* Iterates over the regions. Pass NULL to get the first; returns NULL after the last. */
struct region *regions_next(struct region *region);

/* Marks a word. Returns false if it was marked already, or there is no memory for the mark. */
bool region_mark(struct region *region, uintptr_t address, unsigned mark);
bool region_is_marked(const struct region *region, uintptr_t address, unsigned mark);

/* The first stretch of pages in the span that have ever been written; empty if there is none. */
struct span regions_written_part(struct span span);
void regions_open_page_map(void);
