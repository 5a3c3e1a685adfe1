#include "diagnose/amounts/growth.h"

/* Between samples the count is taken to change evenly. */
static double live_at(const struct series *series, uint64_t ms)
{
    struct sample before = {0};
    for (size_t i = 0; i < series->count; i++) {
        struct sample after = series->samples[i];
        if (after.ms > ms)
            return !i ? 0
                      : before.live + ((double)after.live - before.live) *
                                          (double)(ms - before.ms) / (after.ms - before.ms);
        before = after;
    }
    return before.live;
}

/* By default this measures the second half of the run, by when a cache has usually filled. */
static void measure(struct finding *finding, uint64_t since_ms)
{
    double gain = 0;
    FOR_EACH(series, finding->usage.timeline) {
        uint64_t now = (*series)->process->duration_ms;
        uint64_t span = !since_ms ? now / 2 : since_ms < now ? since_ms : now;
        gain += live_at(*series, now) - (span < now ? live_at(*series, now - span) : 0);
        finding->usage.growth_ms =
            span > finding->usage.growth_ms ? span : finding->usage.growth_ms;
    }
    /* A gain of one may be just the handle that is in use. */
    finding->usage.growth = gain < 2 ? 0 : (uint64_t)gain;
    finding->usage.growth =
        finding->usage.growth < finding->count ? finding->usage.growth : finding->count;
}

/*
 * Walks outwards from the finding's site. The first pass counts how many findings share each chain
 * of callers. The second sets `via` to the last caller at which that count falls.
 */
static void walk_callers(struct map_entry **sharers, struct finding *finding, bool is_counting)
{
    const struct stack *stack = finding->stack;
    uint64_t key = finding_fold_key(finding);
    size_t fewest = SIZE_MAX;
    for (size_t i = stack->site; i < stack->depth; i++) {
        if (i > stack->site && stack->frames[i]->is_foreign)
            continue;
        size_t *count =
            map_value(sharers, key = hash_number(key, stack->frames[i]->place), 0, sizeof *count);
        *count += is_counting;
        if (!is_counting && *count < fewest && i > stack->site)
            finding->via = stack->frames[i];
        fewest = *count;
    }
}

void growth_measure(struct report *report, const struct options *options)
{
    struct map_entry *sharers = NULL;
    FOR_EACH(finding, report->findings) {
        if ((*finding)->kind == KIND_LIVE)
            measure(*finding, options->since_ms);
        walk_callers(&sharers, *finding, true);
    }
    FOR_EACH(finding, report->findings)
        walk_callers(&sharers, *finding, false);
}
