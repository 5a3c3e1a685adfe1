/*
 * Counts the bytes that each site, each type and the whole process hold, and what each site held at
 * the peaks.
 *
 * A new peak does not copy every site's amount. The peak only gets a number, and a site saves its
 * amount when it next changes and finds that number to be new. A site that has not changed since
 * still has the amount that it had at the peak.
 *
 * One lock guards all of this. That is cheap enough, because only types that have a size come here,
 * and drivers take far longer to allocate those.
 */
#pragma once

#include "api/api.h"
#include "ledger/ledger.h"

/*
 * Adds the record for a new gauge of a sized type. For a site, of_type is the record of the whole
 * type. Returns 0 if there is no room.
 */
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

/*
 * Notes that a pool cuts its blocks from this site's handles. From now on the blocks count towards
 * the process's memory, and these handles do not.
 */
void bytes_mark_segments(struct ledger_bytes *site);

/* Does the same for every site, present or future, that has this module on its stack. */
void bytes_note_pool_module(uint16_t module);

/* Code in other files must hold this lock while it changes a ledger_bytes or copies the totals. */
void bytes_lock(void);
void bytes_unlock(void);
