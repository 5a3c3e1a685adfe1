/*
 * Each thread's private state for recording handles, so that threads that work on different handles
 * share no memory.
 */
#pragma once

#include "api/api.h"
#include "ledger/ledger.h"

enum {
    CELL_CACHE_SIZE = 4096,
    RECENT_BITS = 9,
    LEASES = 8,
};

struct found_handle {
    struct ledger_handle *record; /* NULL when there is none */
    ledger_ref ref;
};

struct lease {
    /*
     * The high half is the parent's ref, and the low half is the lease's unused part. It is 0 if
     * there is no lease.
     */
    uint64_t word;
    ledger_ref wanted;
    uint32_t uses;
};

struct handle_cache {
    uint32_t thread;
    struct ledger_cursor cursor;
    ledger_ref spare_entries;
    uint32_t spare_entry_count;
    bool is_lessee;
    struct handle_cache *next_lessee;
    struct lease leases[LEASES];
    struct ledger_cell *totals[TYPE_COUNT];
    struct found_handle recent[1 << RECENT_BITS];
    struct cached_cell {
        ledger_ref gauge;
        struct ledger_cell *cell;
    } cells[CELL_CACHE_SIZE];
};
