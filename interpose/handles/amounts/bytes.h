/*
 * The bytes that each site, each type and the whole process hold, and who held them at the peaks.
 *
 * A new peak does not copy every site. It only gets a number, and a site saves its amount when it
 * next changes and finds that number to be new. A site that has not changed since still has the
 * amount that it had at the peak.
 *
 * One lock guards all of this. Only types that have a size come here, and drivers take far longer
 * to allocate those.
 */
#pragma once

#include "api/api.h"
#include "ledger/ledger.h"

/* For a new gauge of a sized type. A site's needs its type's record. 0 if there is no room. */
ledger_ref bytes_add_record(unsigned type, const struct ledger_stack *stack, ledger_ref of_type);

static inline struct ledger_bytes *bytes_of(ledger_ref gauge)
{
    return ledger_at(((const struct ledger_gauge *)ledger_at(gauge))->bytes);
}

void bytes_raise(struct ledger_bytes *site, uint64_t amount);
void bytes_lower(struct ledger_bytes *site, uint64_t amount);

/* These two keep the timeline of bytes in step with the gauge's. */
void bytes_take_sample(struct ledger_bytes *record, size_t index);
void bytes_halve_samples(struct ledger_bytes *record);

/* A pool hands out blocks of this site's handles, so from now on the blocks count instead. */
void bytes_mark_segments(struct ledger_bytes *site);

/* Likewise for all memory that is made with this module on the stack, now and later. */
void bytes_note_pool_module(uint16_t module);

/* For whoever else changes a record. */
void bytes_lock(void);
void bytes_unlock(void);
