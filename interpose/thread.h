/* What each thread keeps to itself, so that threads on different handles share nothing. */
#pragma once

#include "api.h"
#include "ledger.h"
#include "option_table.h"
#include "stack_memo.h"

enum {
    CELL_CACHE_SIZE = 4096,
    RECENT_HANDLES = 256,
};

struct found_handle {
    struct ledger_handle *record; /* NULL when there is none */
    ledger_ref ref;
};

struct thread {
    uint32_t session;
    uint32_t number;
    struct ledger_thread *record;
    struct ledger_cursor cursor;
    ledger_ref spare_entries;
    uint32_t spare_entry_count;
    struct memo_store memos;
    struct script_state *script;
    struct thread *next_idle;
    struct ledger_cell *totals[TYPE_COUNT];
    struct found_handle recent[RECENT_HANDLES];
    struct cached_cell {
        ledger_ref gauge;
        struct ledger_cell *cell;
    } cells[CELL_CACHE_SIZE];
    struct unwinder unwinder;
    uint64_t frames[2 * MAX_STACK_DEPTH];
};

extern THREAD_LOCAL struct thread *thread_own;

/* Starts the recording if need be. NULL when nothing can be recorded. */
struct thread *thread_attach(void);
