/* One thread's own part of the handle records, so that threads on different handles share nothing.
 */
#pragma once

#include "api/api.h"
#include "ledger/ledger.h"

enum {
    CELL_CACHE_SIZE = 4096,
    RECENT_HANDLES = 256,
};

struct found_handle {
    struct ledger_handle *record; /* NULL when there is none */
    ledger_ref ref;
};

struct handle_cache {
    uint32_t thread;
    struct ledger_cursor cursor;
    ledger_ref spare_entries;
    uint32_t spare_entry_count;
    struct ledger_cell *totals[TYPE_COUNT];
    struct found_handle recent[RECENT_HANDLES];
    struct cached_cell {
        ledger_ref gauge;
        struct ledger_cell *cell;
    } cells[CELL_CACHE_SIZE];
};
