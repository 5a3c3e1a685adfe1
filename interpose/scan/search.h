/*
 * Looks for the handles' values in the program's memory, following pointers breadth first from the
 * roots. It runs in a helper process that shares that memory.
 */
#pragma once

#include "common/ledger_format.h"
#include "scan/regions.h"

enum {
    NO_API = 0xff
};

/* The root from which the search reached something. */
struct origin {
    uint64_t value : 48; /* a global's address, a thread's id, or a handle's site */
    uint64_t kind : 8;   /* a ledger_holder_kind */
    /*
     * The API in whose runtime the root lies, or NO_API. The root cannot hold that API's handles.
     */
    uint64_t inside : 8;
};

enum {
    NO_VISIT = UINT32_MAX,
    AREA_SHIFT = 22,
    AREAS = 1 << 18,
};

/* A value that the search looks for: a handle, or a part of one. */
struct sought {
    uintptr_t address;
    struct sought *whole;     /* itself, or the handle that it is a part of */
    struct origin found_from; /* its kind is HOLDER_NONE until the handle is found */
    const char *script_path;  /* in scratch memory; equal paths may share their text */
    uint32_t slots;           /* how many words of memory were seen to hold it */
    uint8_t api;
    bool is_wanted : 1; /* if not, the value only stops the search from going through it */
    bool is_opaque : 1; /* it is a driver's object */
    bool is_sample : 1; /* its path is wanted */
    bool is_in_cycle : 1;
    bool is_in_known_block : 1; /* seen in a known block or a root, not only in unbounded memory */
};

/* A root or a block that has been read, or is waiting for that. */
struct visit {
    uintptr_t start;
    uint32_t words;
    uint32_t parent; /* the visit whose pointer first led here; NO_VISIT for a root */
    struct origin origin;
};

/* A pointer that the search saw: which visit read it, and at which word of that visit. */
struct sighting {
    uintptr_t value;
    uint32_t visit;
    uint32_t word;
};

typedef GROWING(struct sighting) sighting_list;

/* What the search leaves behind, from which the paths are chosen. */
extern struct trail {
    GROWING(struct visit) visits;
    sighting_list slots;    /* the words that hold sampled handles */
    sighting_list pointers; /* pointers to blocks; only the first few hundred thousand */
    bool keeps_every_slot;  /* rather than the first few of each handle */
    bool saw_every_slot;
    uint64_t areas[AREAS / 64]; /* a bit is set for each 4 MiB that has a region or a handle */
} trail;

/* Rules out most words, which are plain data, at the cost of one load. */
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

/* Call this in the helper process, before anything reads the program's memory. */
void search_prepare(void);

/*
 * Searches from the roots that each call of add_roots adds, until add_roots returns false. A fault
 * inside add_roots ends only that call. Once every handle is found, the search goes on only a
 * little, unless it must count every word that holds one (counts_slots). It stops with what it has
 * once must_settle returns true.
 */
void search_run(bool (*add_roots)(void), bool counts_slots, bool (*must_settle)(void));

/*
 * After search_run: reads the lost blocks, which neither the program nor a driver can reach.
 * add_driver_roots adds the drivers' data.
 */
void search_lost_blocks(void (*add_driver_roots)(void));

/* Calls work(data), and returns false if a memory fault cut it short. */
bool search_try(void (*work)(void *), void *data);
