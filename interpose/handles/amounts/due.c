#include "handles/amounts/due.h"

#include "base/settings.h"
#include "handles/amounts/bytes.h"

/* These match the thresholds at which the reporter can call a site a hoard. */
enum {
    HOARD = 1000,
    MANY_WITH_WORK = 100,
    FEW = 16,
    MANY_BYTES = 256 << 20,
    /* Kernel launches are not always seen, so this much time counts as work. */
    LEAST_WORK_MS = 500,
    GROWTH_FOR_NEXT_SEARCH = 4,
};

static void mark(uint32_t bit)
{
    if (settings.scan_seconds)
        __atomic_fetch_or(&ledger_header()->pauses.due, bit, __ATOMIC_SEQ_CST);
}

static bool could_be_hoard(const struct ledger_long_gauge *site, const struct ledger_bytes *bytes)
{
    uint32_t peak = site->gauge.peak;
    struct ledger_activity first = site->at_first, now = site->at_peak;
    int64_t other_calls = (int64_t)(now.calls - first.calls) - ((int64_t)now.live - first.live);
    bool grew_with_work = other_calls >= (int64_t)peak - 1;
    bool is_heavy = (api_types[site->gauge.head.tag].flags & TYPE_IS_COSTLY) ||
                    (bytes && LOAD(bytes->live) >= MANY_BYTES);
    return peak >= HOARD || (peak >= MANY_WITH_WORK && grew_with_work) ||
           (is_heavy && (grew_with_work || now.ms - first.ms >= LEAST_WORK_MS));
}

void due_note_peak(struct ledger_long_gauge *site)
{
    uint32_t peak = site->gauge.peak;
    if (!site->gauge.stack || peak < FEW || peak / GROWTH_FOR_NEXT_SEARCH < LOAD(site->searched_at))
        return;
    const struct ledger_bytes *bytes = site->gauge.bytes ? ledger_at(site->gauge.bytes) : NULL;
    if ((bytes && (bytes->role == BYTES_OF_SEGMENTS || bytes->is_in_pool)) ||
        !could_be_hoard(site, bytes))
        return;
    STORE(site->searched_at, peak);
    mark(DUE_FOR_GROWTH);
}

/*
 * No search is due unless a handle has been made since the last refusal. A retry, or the same
 * refusal passed up through a framework, has nothing new to show.
 */
void due_note_refusal(uint64_t created)
{
    static PER_PROCESS uint64_t created_at_last;
    if (created != created_at_last)
        mark(DUE_FOR_REFUSAL);
    created_at_last = created;
}

void due_note_searched(ledger_ref site, uint32_t live, void *unused)
{
    (void)unused;
    struct ledger_long_gauge *gauge = ledger_at(site);
    if (live > LOAD(gauge->searched_at))
        STORE(gauge->searched_at, live);
}
