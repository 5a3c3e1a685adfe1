#include "diagnose/amounts/budgets.h"

#include "base/text.h"
#include "diagnose/amounts/moments.h"
#include "diagnose/amounts/sites.h"
#include "diagnose/paths/paths.h"

static struct tally *find_type(struct recording *recording, const char *name)
{
    FOR_EACH(tally, recording->tallies)
        if (!(*tally)->gauge->stack && text_equal((*tally)->type->name, name))
            return *tally;
    return NULL;
}

/* A budget is per process, so the worst process is the figure that matters. */
static void set_bytes(struct finding *finding, uint64_t bytes)
{
    finding->shares.items[finding->shares.count - 1].bytes = bytes;
    finding->bytes = bytes > finding->bytes ? bytes : finding->bytes;
}

static void check_count(struct recording *recording, const struct budget *budget)
{
    struct tally *whole = find_type(recording, budget->type), *largest = NULL;
    if (!whole)
        return;
    FOR_EACH(site, recording->tallies)
        if ((*site)->type == whole->type && (*site)->gauge->stack &&
            (!largest || (*site)->gauge->peak > largest->gauge->peak))
            largest = *site;
    struct total *total = report_total(recording->report, whole->type->name);
    total->has_budget = true;
    total->budget = budget->most;
    struct finding *finding = largest && whole->gauge->peak > budget->most
                                  ? sites_add(recording, KIND_LIMIT, largest, whole->gauge->peak)
                                  : NULL;
    if (!finding)
        return;
    finding->shortage.budget = budget->most;
    set_bytes(finding, whole->bytes ? whole->bytes->most.bytes : 0);
}

static bool lacks_bytes(const struct recording *recording)
{
    FOR_EACH(tally, recording->tallies)
        if (((*tally)->type->flags & TYPE_IS_SIZED) && !(*tally)->more)
            return true;
    return false;
}

static void check_bytes(struct recording *recording, const struct budget *budget)
{
    struct report *report = recording->report;
    struct tally *whole = budget->type ? find_type(recording, budget->type) : NULL;
    uint64_t peak = !budget->type           ? recording->process->peak_bytes
                    : whole && whole->bytes ? whole->bytes->peak.bytes
                                            : 0;
    if (lacks_bytes(recording))
        report_problem(report, pool_format("%s is of an earlier release, which kept no peak of "
                                           "bytes, so a budget in bytes cannot be checked",
                                           recording->file->path));
    if (whole)
        report_total(report, whole->type->name)->budget_bytes = budget->most;
    else if (!budget->type)
        report->budget_bytes = budget->most;
    const struct moment *moment = peak <= budget->most ? NULL
                                  : whole              ? moments_at_type_peak(recording, whole)
                                                       : moments_at_process_peak(recording);
    if (!moment || !moment->largest.count)
        return;
    const struct holding *largest = moment->largest.items;
    struct finding *finding = report_add(report, recording->process, KIND_LIMIT, &largest->type,
                                         largest->stack, moment->count);
    if (!finding->shortage.moment || moment->bytes > finding->shortage.moment->bytes) {
        finding->shortage.moment = moment;
        finding->shortage.budget = budget->most;
        paths_add_leading_line(recording, finding);
    }
    finding->usage.trend = largest->is_growing ? TREND_GROWING : finding->usage.trend;
    APPEND(finding->usage.timeline, largest->series);
    set_bytes(finding, moment->bytes);
}

void diagnose_budgets(struct recording *recording, const struct options *options)
{
    for (size_t i = 0; i < options->budget_count; i++)
        if (!options->budgets[i].is_in_bytes)
            check_count(recording, &options->budgets[i]);
    /* Budgets in bytes come last, so that a line that exceeds both kinds is reported in bytes. */
    for (size_t i = 0; i < options->budget_count; i++)
        if (options->budgets[i].is_in_bytes)
            check_bytes(recording, &options->budgets[i]);
}
