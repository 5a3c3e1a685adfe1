/*
 * The memory that a pointer may be followed into: private, anonymous and outside every module. That
 * leaves out devices, files and the ledger.
 */
#pragma once

#include "api/api.h"
#include "scan/scratch.h"

struct span {
    uintptr_t start;
    uintptr_t end;
};

static inline bool span_holds(struct span span, uintptr_t address)
{
    return address - span.start < span.end - span.start;
}

enum {
    SCAN_PAGE = 4096
};

/* A search inside a runtime overlooks that API's handles, so each has marks of its own. */
enum {
    MARK_BLOCK,
    MARK_POINTER,
    MARKS_PER_SEARCH,
    MARK_KINDS = MARKS_PER_SEARCH * (API_COUNT + 1),
};

struct region {
    struct span span;
    bool is_break;     /* the kernel calls it the heap */
    struct span stack; /* the part that is a thread's stack, of which only the live end counts */
    uint64_t *(*marks)[MARK_KINDS]; /* for each part of it, a bit for each word */
    bool has_been_surveyed;
    uint64_t *chunk_starts; /* where glibc has a heap in it: a bit for each 16 bytes */
};

/* Before anything else is mapped for the scan. Returns false if the kernel does not say. */
bool regions_read(void);
void regions_leave_out(struct span segment);
struct span regions_first_stack(void);
struct region *region_at(uintptr_t address);

/* The region that holds the address, or else the next one; NULL after the last. */
struct region *region_from(uintptr_t address);

/* A region is one or more mappings that touch. This takes an address in a region. */
uintptr_t regions_mapping_start(uintptr_t address);

/* Start from NULL, which is also the end. */
struct region *regions_next(struct region *region);

/* Marks a word. Returns false if it had been marked, or cannot be. */
bool region_mark(struct region *region, uintptr_t address, unsigned mark);
bool region_is_marked(const struct region *region, uintptr_t address, unsigned mark);

/* The first stretch of pages in the span that have ever been written; empty if there is none. */
struct span regions_written_part(struct span span);
void regions_open_page_map(void);
