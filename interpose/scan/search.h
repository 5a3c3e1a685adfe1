/* Looks for handles' values, breadth first from the roots. It runs in a helper process. */
#pragma once

#include "common/ledger_format.h"
#include "scan/regions.h"

enum {
    NO_API = 0xff
};

struct origin {
    uint64_t value : 48; /* a global's address, a thread's id, or a handle's site */
    uint64_t kind : 8;   /* a ledger_holder_kind */
    uint64_t inside : 8; /* the API whose runtime this lies in, and whose handles it cannot hold */
};

enum {
    NO_VISIT = UINT32_MAX,
    AREA_SHIFT = 22,
    AREAS = 1 << 18,
};

struct sought {
    uintptr_t address;
    struct sought *whole;     /* itself, or the handle that it is a part of */
    struct origin found_from; /* of kind HOLDER_NONE until then */
    const char *script_path;  /* in scratch memory; equal paths may share their text */
    uint32_t slots;           /* how many hold it */
    uint8_t api;
    bool is_wanted : 1; /* otherwise it only stops the search */
    bool is_opaque : 1; /* an object of a driver's */
    bool is_sample : 1; /* its path is wanted */
    bool is_in_cycle : 1;
    bool is_in_known_block : 1; /* or in a root, rather than only in memory without bounds */
};

/* A root or a block that has been read, or is waiting for that. */
struct visit {
    uintptr_t start;
    uint32_t words;
    uint32_t parent; /* whose pointer first led here; NO_VISIT for a root */
    struct origin origin;
};

/* A pointer that was seen: the visit that read it, and the word at which it lay there. */
struct sighting {
    uintptr_t value;
    uint32_t visit;
    uint32_t word;
};

typedef GROWING(struct sighting) sighting_list;

/* What the search leaves behind, from which the paths are chosen. */
extern struct trail {
    GROWING(struct visit) visits;
    sighting_list slots;    /* that hold sampled handles */
    sighting_list pointers; /* to blocks; only the first few hundred thousand */
    bool keeps_every_slot;  /* rather than the first few of each handle */
    bool saw_every_slot;
    uint64_t areas[AREAS / 64]; /* a bit is set for each 4 MiB that has a region or a handle */
} trail;

/* Most words are plain data, which this tells at the cost of one load. */
static inline bool search_may_follow(uintptr_t value)
{
    return value - SCAN_PAGE < FRAME_VALUE_MASK &&
           bit_is_set(trail.areas, (value >> AREA_SHIFT) % AREAS);
}

static inline struct span visit_span(const struct visit *visit)
{
    return (struct span){visit->start, visit->start + visit->words * sizeof(uintptr_t)};
}

/* Returns false when there is no memory for so many. */
bool search_begin(size_t most_handles);
struct sought *search_add_handle(uintptr_t address, uint8_t api, bool is_wanted, bool is_opaque);
void search_add_part(uintptr_t address, struct sought *whole);
void search_add_driver(struct span module);
void search_add_root(struct span span, struct origin origin);
void search_add_block(uintptr_t address, struct origin origin);
bool search_is_in_driver(uintptr_t address);

/* The handle with this value that is a sample, or NULL. */
struct sought *search_sample_at(uintptr_t value);

/* Whether the value is a driver's object, through which no path may lead. */
bool search_is_opaque(uintptr_t value);

/* In the helper, before anything reads the program's memory. */
void search_prepare(void);

/*
 * Searches from the roots that each call of add_roots adds, until it returns false. A fault inside
 * it ends that call only. Once all is found it goes on only a little, unless slots must be counted.
 * It stops with what it has once must_settle says so.
 */
void search_run(bool (*add_roots)(void), bool counts_slots, bool (*must_settle)(void));

/* Afterwards: reads the blocks that neither the program nor, from these roots, a driver reaches. */
void search_lost_blocks(void (*add_driver_roots)(void));

/* Returns false if a fault ended the work. */
bool search_try(void (*work)(void *), void *data);
