#include "diagnose/sites.h"

#include "base/text.h"
#include "diagnose/holders.h"
#include "symbols/runtime_calls.h"
#include "symbols/stacks.h"

enum {
    HOARD = 1000,
    /* A short run says nothing about whether growth has stopped. */
    GRACE_MS = 2000,
};

static enum trend trend_of(const struct recording *recording, const struct tally *site)
{
    const struct ledger_gauge *gauge = site->gauge;
    if (gauge->peak < LEAST_TO_GROW)
        return TREND_NONE;
    /* It went on creating for longer than its usual gap between one record high and the next. */
    uint64_t since_peak =
        site->created > gauge->created_at_peak ? site->created - gauge->created_at_peak : 0;
    if (since_peak > site->created / 10 + 2 * (gauge->created_at_peak / gauge->peak))
        return TREND_PLATEAU;
    bool stopped_early = 2 * (uint64_t)gauge->peak_ms + GRACE_MS < recording->process->duration_ms;
    return stopped_early && site->live ? TREND_NONE : TREND_GROWING;
}

bool sites_is_large_and_growing(const struct recording *recording, const struct tally *site)
{
    return site->live + site->ended_at_exit >= HOARD && trend_of(recording, site) == TREND_GROWING;
}

void diagnose_add_site(struct recording *recording, struct finding *finding, struct tally *site)
{
    enum trend trend = trend_of(recording, site);
    if (trend > finding->trend)
        finding->trend = trend;
    finding->created += site->created;
    APPEND(finding->timeline, recording_series(recording, site));
}

static struct finding *add(struct recording *recording, enum finding_kind kind, struct tally *site,
                           uint64_t count)
{
    const struct stack *stack = stack_resolve(recording, site->gauge->stack);
    if (!stack)
        return NULL;
    struct finding *finding =
        report_add(recording->report, recording->process, kind, site->type, stack, count);
    finding->freed_at_exit += site->ended_at_exit;
    if (kind != KIND_RELEASED_AT_EXIT) {
        diagnose_add_site(recording, finding, site);
        finding->completed += site->ended_complete;
    }
    return finding;
}

static bool is_sweep(struct recording *recording, ledger_ref release)
{
    const struct stack *stack = stack_resolve(recording, release);
    return stack && runtime_calls_is_unprompted(stack);
}

/*
 * The creating stacks whose handles a runtime swept up at exit: the program still leaked them.
 * A gauge has the last release at exit. Patterns have earlier ones, and those of older ledgers.
 */
static struct map_entry *find_swept_sites(struct recording *recording)
{
    struct map_entry *swept = NULL;
    FOR_EACH(site, recording->tallies)
        if (((*site)->type->flags & TYPE_IS_SIZED) &&
            is_sweep(recording, (*site)->gauge->exit_release))
            *map_slot(&swept, (*site)->gauge->stack, 0) = recording;
    FOR_EACH(ref, recording->file->records[LEDGER_PATTERN]) {
        const struct ledger_pattern *life = ledger_get(recording->file, *ref, LEDGER_PATTERN);
        const struct handle_type *type = recording_type(recording, life->head.tag);
        const struct ledger_stack *raw =
            life->step_count == 2 ? ledger_get(recording->file, life->steps[1].stack, LEDGER_STACK)
                                  : NULL;
        if (!type || !(type->flags & TYPE_IS_SIZED) || !raw || !(raw->flags & STACK_AT_EXIT))
            continue;
        if (is_sweep(recording, life->steps[1].stack))
            *map_slot(&swept, life->steps[0].stack, 0) = recording;
    }
    return swept;
}

static void add_swept(struct recording *recording, struct tally *site)
{
    const struct stack *stack = stack_resolve(recording, site->gauge->stack);
    struct holder holder = holders_of_site(recording, site);
    bool is_kept = stack && holders_keep(recording, stack, holder, 0) &&
                   !sites_is_large_and_growing(recording, site);
    struct finding *finding =
        add(recording, is_kept ? KIND_KEPT : KIND_LEAK, site, site->ended_at_exit);
    if (!finding)
        return;
    finding_note_maker(finding, site->gauge->stack);
    finding_add_size(finding, 0, site->bytes_at_exit);
    holders_merge(&finding->holder, holder);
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
 * One line reached through several stacks has a peak for each, perhaps at different times. But when
 * the whole type peaked, the line held at least what all other lines never could.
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

static void check_budget(struct recording *recording, const struct budget *budget)
{
    struct tally *whole = NULL, *largest = NULL;
    FOR_EACH(item, recording->tallies) {
        struct tally *tally = *item;
        if (!text_equal(tally->type->name, budget->type))
            continue;
        if (!tally->gauge->stack)
            whole = tally;
        else if (!largest || tally->gauge->peak > largest->gauge->peak)
            largest = tally;
    }
    if (!whole)
        return;
    struct total *total = report_total(recording->report, whole->type->name);
    total->has_budget = true;
    total->budget = budget->most;
    struct finding *finding = largest && whole->gauge->peak > budget->most
                                  ? add(recording, KIND_LIMIT, largest, whole->gauge->peak)
                                  : NULL;
    if (finding)
        finding->budget = budget->most;
}

void diagnose_sites(struct recording *recording, const struct options *options)
{
    struct map_entry *swept = find_swept_sites(recording), *shared = find_shared_hoards(recording);
    FOR_EACH(item, recording->tallies) {
        struct tally *site = *item;
        if (!site->gauge->stack)
            continue;
        if (site->ended_at_exit && *map_slot(&swept, site->gauge->stack, 0)) {
            add_swept(recording, site);
            continue;
        }
        /* What is still held is reported as such, and is not a hoard as well. */
        bool is_hoard = site->ended && (site->gauge->peak >= site->live + HOARD ||
                                        *map_slot(&shared, (uintptr_t)site, 0));
        if (is_hoard)
            add(recording, KIND_HOARD, site, site->gauge->peak);
        if (site->ended_at_exit)
            add(recording, KIND_RELEASED_AT_EXIT, site, site->ended_at_exit);
    }
    for (size_t i = 0; i < options->budget_count; i++)
        check_budget(recording, &options->budgets[i]);
}
