#include "diagnose/amounts/host_memory.h"

#include "base/text.h"

enum {
    /* Memory also climbs at start-up, so only the second half of a long enough run is judged. */
    LEAST_WATCHED_MS = 5000,
    PARTS = 8,
    /* Allocators and caches may grow by up to this much while they settle. */
    LEAST_GROWTH = 16 << 20,
};

struct stretch {
    const struct ledger_host_sample *samples;
    size_t count;
};

/* The lowest sample in one part of the stretch. Short-lived garbage does not raise it. */
static struct ledger_host_sample floor_of(struct stretch stretch, size_t part)
{
    size_t first = part * stretch.count / PARTS, end = (part + 1) * stretch.count / PARTS;
    struct ledger_host_sample least = stretch.samples[first];
    for (size_t i = first + 1; i < end; i++)
        if (stretch.samples[i].anonymous < least.anonymous)
            least = stretch.samples[i];
    return least;
}

/*
 * Each part must add at least a quarter of the average gain. That rules out a single jump, and
 * growth that levels off.
 */
static bool climbs_steadily(struct stretch stretch, uint64_t growth)
{
    for (size_t part = 1; part < PARTS; part++)
        if (floor_of(stretch, part).anonymous <
            floor_of(stretch, part - 1).anonymous + growth / (PARTS - 1) / 4)
            return false;
    return true;
}

static bool handles_grew_since(const struct process *process, uint64_t ms)
{
    FOR_EACH(total, process->totals) {
        const struct series *series = total->timeline.items[0];
        uint64_t before = 0;
        for (size_t i = 0; i < series->count && series->samples[i].ms <= ms; i++)
            before = series->samples[i].high > before ? series->samples[i].high : before;
        /* A gain of one may be just the handle that is in use. */
        if (total->peak > before + 1)
            return true;
    }
    return false;
}

void diagnose_host_memory(struct report *report, struct process *process)
{
    const struct ledger_host_memory *memory = process->host_memory;
    /* The last sample of a process that has ended may have caught its clean-up. */
    size_t count = memory && memory->count ? memory->count - (process->end != END_RUNNING) : 0;
    if (count / 2 < PARTS ||
        memory->samples[count - 1].ms < memory->samples[0].ms + LEAST_WATCHED_MS)
        return;
    struct stretch half = {memory->samples + count / 2, count - count / 2};
    struct ledger_host_sample first = floor_of(half, 0), last = floor_of(half, PARTS - 1);
    if (last.ms <= first.ms || last.anonymous < first.anonymous + LEAST_GROWTH)
        return;
    uint64_t growth = last.anonymous - first.anonymous;
    if (!climbs_steadily(half, growth) || last.in_handles > first.in_handles + growth / 4 ||
        handles_grew_since(process, first.ms))
        return;
    process->grows_outside_handles = true;
    report_note(
        report,
        pool_format("the resident memory of process %d climbed steadily, by %s in %s, while its "
                    "handles and their bytes did not; the growth is in host memory or the driver, "
                    "so try a heap profiler",
                    process->pid, text_bytes(growth), text_duration(last.ms - first.ms)));
}
