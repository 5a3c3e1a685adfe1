#include "diagnose/amounts/sites.h"

#include "diagnose/amounts/trends.h"
#include "diagnose/holders.h"
#include "diagnose/paths/paths.h"
#include "symbols/runtime_calls.h"
#include "symbols/stacks.h"

enum {
    /* With this many handles a site is a hoard even without growth, unless it was loaded once. */
    HOARD = 1000,
    /* With fewer, it must keep growing, and also be of a costly type or reach one of these two. */
    MANY_WITH_WORK = 100,
    MANY_BYTES = 32 << 20,
    /*
     * A backlog is memory that was released while commands may still have been using it. A device
     * that keeps up may have freed most of it, so this threshold is higher.
     */
    LARGE_BACKLOG = 256 << 20,
};

bool sites_is_large_and_growing(const struct recording *recording, const struct tally *site)
{
    return !(site->type->flags & TYPE_IS_CACHED) && site->live + site->ended_at_exit >= HOARD &&
           trend_of(recording, site) == TREND_GROWING;
}

bool sites_is_pools_own(const struct tally *site, const struct stack *stack)
{
    return site->bytes && site->bytes->is_in_pool && !stack->is_users;
}

void sites_add_usage(struct recording *recording, struct finding *finding, struct tally *site)
{
    enum trend trend = trend_of(recording, site);
    if (trend > finding->usage.trend)
        finding->usage.trend = trend;
    finding->usage.created += site->created;
    APPEND(finding->usage.timeline, recording_series(recording, site));
}

struct finding *sites_add(struct recording *recording, enum finding_kind kind, struct tally *site,
                          uint64_t count)
{
    const struct stack *stack = stack_resolve(recording, site->gauge->stack);
    if (!stack)
        return NULL;
    struct finding *finding =
        report_add(recording->report, recording->process, kind, site->type, stack, count);
    finding->usage.freed_at_exit += site->ended_at_exit;
    if (kind != KIND_RELEASED_AT_EXIT) {
        sites_add_usage(recording, finding, site);
        finding->usage.completed += site->ended_complete;
    }
    return finding;
}

static bool is_sweep(struct recording *recording, ledger_ref release)
{
    const struct stack *stack = stack_resolve(recording, release);
    return stack && runtime_calls_is_unprompted(stack);
}

/*
 * Returns the creating stacks whose handles a runtime freed unasked ("swept") at exit. The program
 * has still leaked those. A gauge records only the last release at exit, so the patterns are read
 * too, for earlier releases and for older ledgers.
 */
static struct map_entry *find_swept_sites(struct recording *recording)
{
    struct map_entry *swept = NULL;
    FOR_EACH(site, recording->tallies)
        if (((*site)->type->flags & TYPE_IS_SIZED) &&
            is_sweep(recording, (*site)->gauge->exit_release))
            *map_slot(&swept, (*site)->gauge->stack, 0) = recording;
    FOR_EACH(ref, recording->file->records[LEDGER_PATTERN]) {
        const struct ledger_pattern *pattern = ledger_get(recording->file, *ref, LEDGER_PATTERN);
        const struct handle_type *type = recording_type(recording, pattern->head.tag);
        const struct ledger_stack *raw =
            pattern->step_count == 2
                ? ledger_get(recording->file, pattern->steps[1].stack, LEDGER_STACK)
                : NULL;
        if (!type || !(type->flags & TYPE_IS_SIZED) || !raw || !(raw->flags & STACK_AT_EXIT))
            continue;
        if (is_sweep(recording, pattern->steps[1].stack))
            *map_slot(&swept, pattern->steps[0].stack, 0) = recording;
    }
    return swept;
}

static void add_swept(struct recording *recording, struct tally *site)
{
    const struct stack *stack = stack_resolve(recording, site->gauge->stack);
    struct holder holder = holders_of_site(recording, site);
    bool is_kept = stack && (sites_is_pools_own(site, stack) ||
                             (holders_is_kept_by_library(recording, stack, holder, 0) &&
                              !sites_is_large_and_growing(recording, site)));
    site->is_kept |= is_kept;
    struct finding *finding =
        sites_add(recording, is_kept ? KIND_KEPT : KIND_LEAK, site, site->ended_at_exit);
    if (!finding)
        return;
    finding_note_maker(finding, site->gauge->stack);
    finding_add_size(finding, 0, site->bytes_at_exit);
    holders_merge(&finding->holder, holder);
    if (!is_kept)
        paths_add_site(recording, finding, site);
}

struct line_sum {
    uint64_t peaks;
    uint64_t live;
};

static struct line_sum *sum_for(struct map_entry **sums, uint8_t type, uint64_t line)
{
    return map_value(sums, type, line, sizeof(struct line_sum));
}

/*
 * Returns the sites that make a hoard together, because they are on one line. Each stack has its
 * own peak, perhaps at a different time, so the peaks cannot be added. But when the whole type
 * peaked, the line held at least that peak less the sum of all other lines' peaks.
 */
static struct map_entry *find_shared_hoards(struct recording *recording)
{
    uint64_t type_peaks[UINT8_MAX + 1] = {0};
    struct line_sum type_sums[UINT8_MAX + 1] = {{0}};
    FOR_EACH(item, recording->tallies) {
        const struct ledger_gauge *gauge = (*item)->gauge;
        *(gauge->stack ? &type_sums[gauge->head.tag].peaks : &type_peaks[gauge->head.tag]) +=
            gauge->peak;
        type_sums[gauge->head.tag].live += (*item)->live;
    }
    struct map_entry *sums = NULL, *hoards = NULL;
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH(item, recording->tallies) {
            const struct ledger_gauge *gauge = (*item)->gauge;
            uint8_t type = gauge->head.tag;
            const struct stack *stack = type_peaks[type] >= type_sums[type].live + HOARD
                                            ? stack_resolve(recording, gauge->stack)
                                            : NULL;
            struct line_sum *line = stack ? sum_for(&sums, type, stack_site(stack)->place) : NULL;
            if (line && pass == 0)
                *line = (struct line_sum){line->peaks + gauge->peak, line->live + (*item)->live};
            else if (line &&
                     type_peaks[type] >= type_sums[type].peaks - line->peaks + line->live + HOARD)
                *map_slot(&hoards, (uintptr_t)*item, 0) = *item;
        }
    }
    return hoards;
}

/* Handles that are still held have a finding already, so they count here only if that is `kept`. */
static bool is_growing_hoard(struct recording *recording, const struct tally *site)
{
    return (site->is_kept || site->gauge->peak >= site->live + LEAST_TO_GROW) &&
           !(site->bytes && (site->bytes->role == BYTES_OF_SEGMENTS || site->bytes->is_in_pool)) &&
           trend_keeps_growing(recording, site);
}

/*
 * Bytes are judged for the whole type, since one mistake can make many lines grow a little each, as
 * keeping a whole graph does.
 */
static bool is_worth_a_warning(const struct tally *site, uint64_t growing_bytes_of_type)
{
    return (site->type->flags & TYPE_IS_COSTLY) ||
           (site->gauge->peak >= MANY_WITH_WORK && trend_grew_with_work(site)) ||
           (growing_bytes_of_type >= MANY_BYTES && site->bytes &&
            site->bytes->most.bytes >= growing_bytes_of_type / 100);
}

static bool is_large_hoard(struct recording *recording, const struct tally *site, bool shares_line)
{
    return site->ended && (site->gauge->peak >= site->live + HOARD || shares_line) &&
           !(site->type->flags & TYPE_IS_POOLED) && !(site->bytes && site->bytes->is_in_pool) &&
           !trend_is_loaded_once(recording, site);
}

static void add_hoard(struct recording *recording, struct tally *site)
{
    struct finding *finding = sites_add(recording, KIND_HOARD, site, site->gauge->peak);
    if (finding && site->bytes)
        finding_add_size(finding, 0, site->bytes->most.bytes);
    if (finding)
        paths_add_site(recording, finding, site);
}

static void add_backlog(struct recording *recording, struct tally *site)
{
    struct ledger_share backlog =
        site->bytes ? site->bytes->worst_backlog : (struct ledger_share){0};
    const struct stack *stack = backlog.count >= LEAST_TO_GROW && backlog.bytes >= LARGE_BACKLOG &&
                                        site->bytes->role == BYTES_OF_MEMORY
                                    ? stack_resolve(recording, site->gauge->stack)
                                    : NULL;
    if (!stack)
        return;
    struct finding *finding = report_add(recording->report, recording->process, KIND_HOARD,
                                         site->type, stack, backlog.count);
    finding_add_size(finding, 0, backlog.bytes);
    finding->usage.is_backlog = true;
}

static void add_released_at_exit(struct recording *recording, struct tally *site)
{
    struct finding *finding =
        sites_add(recording, KIND_RELEASED_AT_EXIT, site, site->ended_at_exit);
    if (finding)
        finding_add_size(finding, 0, site->bytes_at_exit);
}

static bool is_librarys_cache(struct recording *recording, const struct tally *site)
{
    const struct stack *stack =
        site->type->flags & TYPE_IS_CACHED ? stack_resolve(recording, site->gauge->stack) : NULL;
    return stack && !stack->is_users;
}

void diagnose_sites(struct recording *recording)
{
    struct map_entry *swept = find_swept_sites(recording), *shared = find_shared_hoards(recording);
    uint64_t growing_bytes[UINT8_MAX + 1] = {0};
    FOR_EACH(item, recording->tallies) {
        struct tally *site = *item;
        if (site->gauge->stack && site->ended_at_exit && *map_slot(&swept, site->gauge->stack, 0))
            add_swept(recording, site);
        else if (site->gauge->stack && site->ended_at_exit && !(site->type->flags & TYPE_IS_POOLED))
            add_released_at_exit(recording, site);
        if (site->gauge->stack && site->bytes && is_growing_hoard(recording, site))
            growing_bytes[site->gauge->head.tag] += site->bytes->most.bytes;
    }
    FOR_EACH(item, recording->tallies) {
        struct tally *site = *item;
        bool is_swept = site->ended_at_exit && *map_slot(&swept, site->gauge->stack, 0);
        if (!site->gauge->stack || (is_swept && !site->is_kept) ||
            is_librarys_cache(recording, site))
            continue;
        /* If the program ran out, the exhaustion finding has already named the sites that grew. */
        bool is_growing = !recording->has_run_out && is_growing_hoard(recording, site) &&
                          is_worth_a_warning(site, growing_bytes[site->gauge->head.tag]);
        if (is_growing ||
            (!is_swept && is_large_hoard(recording, site, *map_slot(&shared, (uintptr_t)site, 0))))
            add_hoard(recording, site);
        else
            add_backlog(recording, site);
    }
}
