/* Writes this process's ledger file through a shared mapping. */
#pragma once

#include "base/base.h"
#include "common/ledger_format.h"

enum {
    GRANULE_SHIFT = 13, /* 256 KiB */
    GRANULE_UNITS = 1 << GRANULE_SHIFT,
};

/* A stretch of the file that one thread allocates from, so that threads share no cache line. */
struct ledger_cursor {
    ledger_ref next;
    ledger_ref end;
};

/*
 * The address of each granule of the file. The file is mapped piece by piece as it grows, since
 * reserving address space for all of it could hit a limit.
 */
extern char *ledger_granules[];

static inline void *ledger_at(ledger_ref ref)
{
    return ledger_granules[ref >> GRANULE_SHIFT] + (size_t)(ref % GRANULE_UNITS) * LEDGER_UNIT;
}

static inline void ledger_publish(struct ledger_head *head, enum ledger_kind kind, unsigned tag)
{
    STORE(head->tag, (uint8_t)tag);
    STORE(head->kind, (uint8_t)kind);
}

static inline struct ledger_header *ledger_header(void)
{
    return ledger_at(0);
}

/*
 * Points at the number of the ledger being written, or at 0 when there is none. The kernel zeroes
 * the number in a child, even in one made without fork()'s handlers.
 */
extern uint32_t *ledger_number;

static inline uint32_t ledger_current(void)
{
    return LOAD(*LOAD(ledger_number));
}

/* Returns 0, or an errno value. */
int ledger_create(void);

/* Gives up recording; the report will say that it is incomplete. */
void ledger_stop(enum ledger_trouble trouble, int error_number);

/* Called in a forked child, which must not write in its parent's ledger. */
void ledger_leave_to_parent(void);

const char *ledger_path(void);
uint32_t ledger_now_ms(void);
uint64_t ledger_now_ns(void);

/*
 * These stop the recording and return 0 when there is no room. A new record is zeroed, and counts
 * as free until it is published. If the cursor is NULL, a shared one is used.
 */
ledger_ref ledger_allocate(struct ledger_cursor *cursor, size_t size);
ledger_ref ledger_add_bytes(const char *bytes, size_t length);
ledger_ref ledger_add_text(const char *text);
void ledger_write_text(ledger_ref ref, const char *bytes, size_t length);

/*
 * For records that a report can do without. Tries to make room for `size` bytes and returns whether
 * it could, but never stops the recording.
 */
bool ledger_try_reserve(size_t size);

/* The first record of a kind that lies after ref, or 0. Start from 0. */
ledger_ref ledger_next(ledger_ref ref, enum ledger_kind kind);
