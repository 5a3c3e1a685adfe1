#include "diagnose/amounts/exhaustion.h"

#include "base/text.h"
#include "diagnose/amounts/moments.h"
#include "diagnose/paths/paths.h"
#include "model/apis.h"
#include "model/places.h"
#include "symbols/stacks.h"

struct refusal {
    const struct ledger_refusal *record;
    const struct stack *stack;
};

static int compare_refusals(const void *left, const void *right)
{
    return ORDER(((const struct refusal *)left)->record->order,
                 ((const struct refusal *)right)->record->order);
}

/*
 * A program has recovered if it has created something since the refusal. If it failed in the end
 * all the same, it must since have got as many bytes as it was refused. Anything less is taken to
 * be part of its clean-up.
 */
static bool has_recovered(struct recording *recording, const struct ledger_refusal *refusal)
{
    const struct process *process = recording->process;
    bool has_failed = process->signal || (process->end == END_EXIT && process->exit_status);
    uint64_t bytes_since = recording->file->header->memory.ever_made - refusal->memory.ever_made;
    if (refusal->bytes)
        return bytes_since >= (has_failed ? refusal->bytes : 1);
    return !has_failed && recording->last_activity.created > refusal->activity.created;
}

static const struct moment *moment_of(struct recording *recording,
                                      const struct ledger_refusal *refusal)
{
    site_shares shares = {0};
    for (size_t i = 0; i < refusal->holding_count; i++) {
        const struct ledger_holding *holding = &refusal->holdings[i];
        struct tally *site = recording_tally(recording, holding->gauge);
        if (!site || !site->gauge->stack || (site->bytes && site->bytes->role == BYTES_OF_SEGMENTS))
            continue;
        bool is_memory = site->bytes && site->bytes->role == BYTES_OF_MEMORY;
        APPEND(shares, (struct site_share){site, holding->count, is_memory ? holding->bytes : 0});
    }
    struct moment *moment = moments_describe(recording, shares, refusal->activity);
    moment->bytes_in_segments = refusal->memory.in_segments;
    return moment;
}

static void add_refusal(struct recording *recording, struct refusal refusal)
{
    const struct ledger_refusal *record = refusal.record;
    const struct stack *stack = refusal.stack;
    const struct handle_type *type =
        record->makes_handle ? recording_type(recording, record->head.tag) : NULL;
    /* If only a call beneath a higher runtime was refused, that runtime has coped. */
    bool is_over = stack->upper_key || has_recovered(recording, record);
    struct finding *finding =
        report_add(recording->report, recording->process, KIND_EXHAUSTION,
                   type ? type : &(struct handle_type){.name = "resources", .api = stack->api},
                   stack, record->count);
    if (finding->shortage.moment && (is_over || !finding->is_only_note))
        return;
    finding->is_only_note = is_over;
    finding->order = record->order;
    finding->bytes = finding->shares.items[finding->shares.count - 1].bytes = record->bytes;
    finding->shortage.status =
        apis_fact(API_RUNS_OUT, stack->api, pool_format("%d", record->status));
    finding->shortage.moment = moment_of(recording, record);
    paths_add_leading_line(recording, finding);
    recording->has_run_out |= !is_over;
    if (is_over && !stack->upper_key)
        report_note(recording->report,
                    pool_format("%s at %s was refused for lack of memory or resources, and the "
                                "program went on; --verbose shows what it held",
                                stack->call, place_location(stack_site(stack))));
}

void diagnose_exhaustion(struct recording *recording)
{
    LIST(struct refusal) refusals = {0};
    FOR_EACH(ref, recording->file->records[LEDGER_REFUSAL]) {
        const struct ledger_refusal *record = ledger_get(recording->file, *ref, LEDGER_REFUSAL);
        const struct stack *stack = record->count ? stack_resolve(recording, record->stack) : NULL;
        if (stack)
            APPEND(refusals, (struct refusal){record, stack});
    }
    SORT(refusals, compare_refusals);
    /*
     * Refusals with no create between them are reported once. They are retries of one call, or the
     * same refusal as each higher layer passed it on.
     */
    for (size_t first = 0, next; first < refusals.count; first = next) {
        struct refusal chosen = refusals.items[first];
        for (next = first; next < refusals.count && refusals.items[next].record->activity.created ==
                                                        chosen.record->activity.created;
             next++)
            if (chosen.stack->upper_key)
                chosen = refusals.items[next];
        add_refusal(recording, chosen);
    }
}
