#include "diagnose/amounts/moments.h"

#include "base/text.h"
#include "diagnose/amounts/trends.h"
#include "model/apis.h"
#include "symbols/stacks.h"

enum {
    /* Resolving a stack takes time, so only the largest are. The rest add little to any line. */
    STACKS_BY_BYTES = 1000,
    STACKS_BY_COUNT = 100,
    LINES_BY_BYTES = 10,
    LINES_BY_COUNT = 3,
};

static int compare_share_bytes(const void *left_place, const void *right_place)
{
    const struct site_share *left = left_place, *right = right_place;
    int order = ORDER(right->bytes, left->bytes);
    order = order ? order : ORDER(right->count, left->count);
    return order ? order : ORDER(left->site->gauge, right->site->gauge);
}

static int compare_holdings(const void *left_place, const void *right_place)
{
    const struct holding *left = left_place, *right = right_place;
    int order = ORDER(right->bytes, left->bytes);
    order = order ? order : ORDER(right->count, left->count);
    return order ? order : ORDER(left->stack->key, right->stack->key);
}

static int compare_counts(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)right, *(const uint64_t *)left);
}

typedef LIST(uint64_t) count_list;

/* Returns the lowest threshold that at most `few` of the counts reach. */
static uint64_t least_of_largest(count_list counts, size_t few)
{
    SORT(counts, compare_counts);
    return counts.count > few ? counts.items[few] + 1 : 1;
}

/* Cuts the series where it first reached this count, to leave out the clean-up that followed. */
static const struct series *series_until(const struct series *whole, uint64_t count)
{
    struct series *rise = pool_allocate(1, sizeof *rise);
    *rise = *whole;
    rise->count = 1;
    while (rise->count < whole->count && whole->samples[rise->count - 1].high < count)
        rise->count++;
    rise->peak = rise->samples[rise->count - 1].high;
    return rise;
}

static holding_list name_stacks(struct recording *recording, site_shares shares,
                                struct ledger_activity activity)
{
    holding_list holdings = {0};
    count_list counts = {0};
    SORT(shares, compare_share_bytes);
    FOR_EACH(share, shares)
        APPEND(counts, share->count);
    uint64_t many = least_of_largest(counts, STACKS_BY_COUNT);
    FOR_EACH(share, shares) {
        bool is_large = share - shares.items < STACKS_BY_BYTES || share->count >= many;
        const struct stack *stack =
            is_large ? stack_resolve(recording, share->site->gauge->stack) : NULL;
        if (!stack)
            continue;
        bool is_growing = trend_is_rising_at(share->site, activity, share->count);
        const struct series *series = recording_series(recording, share->site);
        APPEND(holdings,
               (struct holding){*share->site->type, stack, share->count, share->bytes, is_growing,
                                is_growing ? series_until(series, share->count) : series});
    }
    return holdings;
}

/*
 * Sums the holdings by source line, and returns the largest lines. The list comes sorted, so each
 * line takes the stack and the trend of its largest holding.
 */
static holding_list sum_by_line(holding_list stacks)
{
    holding_list lines = {0}, largest = {0};
    count_list counts = {0};
    struct map_entry *places = NULL;
    FOR_EACH(part, stacks) {
        size_t *place = map_value(&places, stack_site(part->stack)->place,
                                  hash_text(0, part->type.name), sizeof *place);
        if (*place && lines.items) {
            lines.items[*place - 1].count += part->count;
            lines.items[*place - 1].bytes += part->bytes;
        } else {
            APPEND(lines, *part);
            *place = lines.count;
        }
    }
    SORT(lines, compare_holdings);
    FOR_EACH(line, lines)
        APPEND(counts, line->count);
    uint64_t many = least_of_largest(counts, LINES_BY_COUNT);
    FOR_EACH(line, lines)
        if (line - lines.items < LINES_BY_BYTES || line->count >= many)
            APPEND(largest, *line);
    return largest;
}

struct moment *moments_describe(struct recording *recording, site_shares shares,
                                struct ledger_activity activity)
{
    struct moment *moment = pool_allocate(1, sizeof *moment);
    *moment = (struct moment){.process = recording->process, .ms = activity.ms};
    FOR_EACH(share, shares) {
        moment->count += share->count;
        moment->bytes += share->bytes;
    }
    moment->stacks = name_stacks(recording, shares, activity);
    moment->largest = sum_by_line(moment->stacks);
    return moment;
}

static void add_share(site_shares *shares, struct tally *site, struct ledger_share saved,
                      uint32_t peak_number)
{
    struct site_share share = {site, site->bytes->live_count, site->bytes->live};
    if (saved.number == peak_number)
        share = (struct site_share){site, saved.count, saved.bytes};
    if (share.bytes)
        APPEND(*shares, share);
}

static site_shares shares_at_process_peak(struct recording *recording)
{
    site_shares shares = {0};
    FOR_EACH(site, recording->tallies)
        if ((*site)->gauge->stack && (*site)->bytes && (*site)->bytes->role == BYTES_OF_MEMORY)
            add_share(&shares, *site, (*site)->bytes->at_process_peak,
                      recording->file->header->memory.peak_number);
    return shares;
}

struct moment *moments_at_process_peak(struct recording *recording)
{
    site_shares shares = shares_at_process_peak(recording);
    if (!shares.count)
        return NULL;
    struct moment *moment = moments_describe(recording, shares, recording->last_activity);
    moment->ms = recording->file->header->memory.peak_ms;
    return moment;
}

struct moment *moments_at_type_peak(struct recording *recording, const struct tally *type)
{
    site_shares shares = {0};
    FOR_EACH(site, recording->tallies)
        if (type->bytes && (*site)->gauge->stack && (*site)->bytes && (*site)->type == type->type)
            add_share(&shares, *site, (*site)->bytes->at_type_peak, type->bytes->peak.number);
    return shares.count ? moments_describe(recording, shares, recording->last_activity) : NULL;
}

/*
 * Returns the library whose opaque pool the site allocates for, or NULL. The names of the modules
 * are enough for that, so the stack need not be resolved.
 */
static const char *pool_behind(struct recording *recording, struct map_entry **by_module,
                               const struct tally *site)
{
    const struct ledger_stack *stack =
        ledger_get(recording->file, site->gauge->stack, LEDGER_STACK);
    for (size_t i = 0; stack && i < stack->depth; i++) {
        uint64_t number = stack->frames[i] >> FRAME_SHIFT;
        if (number >= recording->module_count || !recording->modules[number])
            continue;
        if (map_add(by_module, number, 0))
            *map_slot(by_module, number, 1) =
                (void *)apis_fact(API_OPAQUE_POOL, NULL,
                                  ledger_text(recording->file, recording->modules[number]->path));
        if (*map_slot(by_module, number, 1))
            return *map_slot(by_module, number, 1);
    }
    return NULL;
}

static void add_opaque_pools(struct recording *recording)
{
    struct report *report = recording->report;
    struct map_entry *by_module = NULL;
    site_shares shares = shares_at_process_peak(recording);
    FOR_EACH(share, shares) {
        const char *owner = pool_behind(recording, &by_module, share->site);
        size_t i = 0;
        while (i < report->opaque_pools.count && report->opaque_pools.items[i].owner != owner)
            i++;
        if (owner && i == report->opaque_pools.count)
            APPEND(report->opaque_pools, (struct opaque_pool){owner, 0});
        if (owner)
            report->opaque_pools.items[i].bytes += share->bytes;
    }
}

bool moments_wants_names(const struct options *options)
{
    bool wants = options->values.text[OPTION_VERBOSE] || (options->command & (FOR_TOP | FOR_DIFF));
    for (size_t i = 0; i < options->output_count; i++)
        wants |= options->outputs[i].format && !text_equal(options->outputs[i].format, "text");
    return wants && options->command != FOR_INJECT;
}

void moments_add_to_report(struct recording *recording, const struct options *options)
{
    struct report *report = recording->report;
    add_opaque_pools(recording);
    if (!moments_wants_names(options))
        return;
    if (!report->peak || recording->process->peak_bytes > report->peak->bytes) {
        const struct moment *peak = moments_at_process_peak(recording);
        report->peak = peak ? peak : report->peak;
    }
    FOR_EACH(type, recording->tallies) {
        if ((*type)->gauge->stack || !(*type)->bytes || !(*type)->bytes->peak.bytes)
            continue;
        struct total *total = report_total(report, (*type)->type->name);
        if (!total->at_peak || (*type)->bytes->peak.bytes > total->at_peak->bytes)
            total->at_peak = moments_at_type_peak(recording, *type);
    }
}
