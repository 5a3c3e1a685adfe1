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

struct sought {
    uintptr_t address;
    struct sought *whole;     /* itself, or the handle that it is a part of */
    struct origin found_from; /* of kind HOLDER_NONE until then */
    uint8_t api;
    bool is_wanted; /* otherwise it only stops the search */
    bool is_opaque; /* an object of a driver's */
};

/* Returns false when there is no memory for so many. */
bool search_begin(size_t most_handles);
struct sought *search_add_handle(uintptr_t address, uint8_t api, bool is_wanted, bool is_opaque);
void search_add_part(uintptr_t address, struct sought *whole);
void search_add_driver(struct span module);
void search_add_root(struct span span, struct origin origin);
void search_add_block(uintptr_t address, struct origin origin);
bool search_is_in_driver(uintptr_t address);

/*
 * Searches from the roots that each call of add_roots adds, until all is found or it returns false.
 * A fault inside it ends that call only.
 */
void search_run(bool (*add_roots)(void));
