#include "words/wording.h"

#include "base/text.h"
#include "words/failure_folds.h"
#include "words/help.h"
#include "words/path_lines.h"

#include <string.h>

enum {
    PROCESSES_NAMED = 3,
    RANGES_NAMED = 16,
};

static const char *when_held(const struct finding *finding)
{
    const struct process *process = finding->shares.items[0].process;
    FOR_EACH(share, finding->shares)
        if (share->process->end != process->end ||
            share->process->is_incomplete != process->is_incomplete)
            return "held when last seen";
    if (process->is_incomplete)
        return "held when recording stopped";
    if (process->signal && finding->shares.count == 1)
        return pool_format("held when %s ended the process", text_signal(process->signal));
    if (process->left_at_once)
        return "held when the process left by _exit";
    if (process->end == END_EXIT)
        return "held when the Go program ended";
    return process->end == END_RUNNING ? "held now" : "held when the process ended abnormally";
}

const char *wording_amount(const struct finding *finding)
{
    if (finding->kind == KIND_LIMIT && finding->shortage.moment)
        return text_bytes(finding->bytes);
    if (kinds[finding->kind].counts_calls)
        return finding->count > 1 ? pool_format(" (%s calls)", text_number(finding->count)) : "";
    return pool_format("%s %s%s", text_number(finding->count), finding->type.name,
                       finding->bytes ? pool_format(" (%s)", text_bytes(finding->bytes)) : "");
}

static const char *refusal_fact(const struct finding *finding)
{
    const struct moment *moment = finding->shortage.moment;
    return pool_format(
        "%s%s failed%s, with %s held%s", finding->stack->call,
        finding->bytes ? pool_format(" of %s", text_bytes(finding->bytes)) : "",
        finding->shortage.status ? pool_format(" (%s)", finding->shortage.status) : "",
        finding->bytes || !moment->count ? text_bytes(moment->bytes)
        : moment->bytes ? pool_format("%s (%s)", text_counted(moment->count, "handle", "handles"),
                                      text_bytes(moment->bytes))
                        : text_counted(moment->count, "handle", "handles"),
        wording_amount(finding));
}

const char *wording_holding(const struct holding *holding)
{
    const char *handles = pool_format("%s %s", text_number(holding->count), holding->type.name);
    return holding->bytes ? pool_format("%s in %s", text_bytes(holding->bytes), handles) : handles;
}

const char *wording_holding_at(const struct holding *holding)
{
    return pool_format("%s at %s, %s", wording_holding(holding),
                       place_with_function(stack_site(holding->stack)),
                       holding->is_growing ? "growing" : "steady");
}

const char *wording_fact(const struct finding *finding)
{
    const char *type = finding->type.name, *call = finding->stack->call;
    const char *handles = wording_amount(finding), *times = handles;
    const char *origin =
        pool_format("%s %s", finding->blame.is_retain ? "retained by" : "from", call);
    if (finding->was_never_made)
        return pool_format("%s is given a %s that was never made%s", call, type, times);
    switch (finding->kind) {
    case KIND_CRASH:
        return pool_format("the program dies of %s", finding->injected.items[0].failure->ending);
    case KIND_HANG:
        return pool_format("the program does not end within %s",
                           finding->injected.items[0].failure->ending);
    case KIND_LEAK:
        return pool_format("%s %s, never released", handles, origin);
    case KIND_LIVE:
        return pool_format("%s %s, %s", handles, origin, when_held(finding));
    case KIND_KEPT:
        return pool_format("%s %s, kept until exit", handles, origin);
    case KIND_EXHAUSTION:
        return refusal_fact(finding);
    case KIND_HOARD:
        if (finding->usage.is_backlog)
            return pool_format("%s %s, released while their commands were not known to be finished",
                               handles, origin);
        return pool_format("%s %s, held at once%s", handles, origin,
                           finding->usage.freed_at_exit ? " until exit" : "");
    case KIND_LIMIT:
        if (finding->shortage.moment)
            return pool_format("%s held at once, over the budget of %s; most is %s from %s",
                               text_bytes(finding->bytes), text_bytes(finding->shortage.budget),
                               type, call);
        return pool_format("%s held at once, over the budget of %s; most are from %s", handles,
                           text_number(finding->shortage.budget), call);
    case KIND_RELEASED_AT_EXIT:
        return pool_format("%s %s, released only at exit", handles, origin);
    case KIND_USE_AFTER_RELEASE:
        return pool_format("%s passed to %s after its last release%s", type, call, times);
    case KIND_OVER_RELEASE:
        return pool_format("%s of a %s that the caller does not own%s", call, type, times);
    case KIND_EARLY_RELEASE:
        return pool_format("%s of a %s that still has children%s", call, type, times);
    default:
        return pool_format("%s of a %s after its runtime shut down%s", call, type, times);
    }
}

const char *wording_failure(const struct failure *failure)
{
    return pool_format("%s at %s%s", failure->stack->call,
                       place_location(stack_site(failure->stack)), failure->callers);
}

const struct failure *wording_worst_failure(const struct finding *finding)
{
    FOR_EACH(injected, finding->injected)
        if (injected->count == finding->count)
            return injected->failure;
    return finding->injected.count ? finding->injected.items[0].failure : NULL;
}

const struct stack *wording_lead(const struct finding *finding)
{
    const struct failure *failure = wording_worst_failure(finding);
    if (finding_leading_holder(finding))
        return finding_leading_holder(finding)->stack;
    return failure && finding->kind == KIND_LEAK ? failure->stack : finding->stack;
}

const char *wording_headline(const struct finding *finding)
{
    const struct failure *failure = wording_worst_failure(finding);
    return failure ? pool_format("if %s fails: %s", wording_failure(failure), wording_fact(finding))
                   : wording_fact(finding);
}

const char *wording_pins(const struct finding *finding)
{
    const char *text = NULL;
    FOR_EACH(pin, finding->pins)
        text = text_joined(text, ", ", pool_format("%s %s", text_number(pin->count), pin->type));
    return text;
}

const char *wording_holder(const struct finding *finding)
{
    struct holder holder = finding->holder;
    if (finding->paths.list.count)
        return NULL;
    if (holder.state == HOLDER_LOST)
        return "none; the handle was lost";
    if (holder.state == HOLDER_UNKNOWN)
        return NULL;
    return holder.module ? pool_format("%s, in %s", holder.by, holder.module)
           : holder.by   ? holder.by
                         : "something without a name";
}

static const char *help_with_holder(const struct finding *finding)
{
    const char *holder = wording_holder(finding);
    if (finding->injected.count)
        return pool_format("%s (repeat: %s)", help_for(finding),
                           wording_worst_failure(finding)->command);
    const struct holding *lead = finding_leading_holder(finding);
    if (lead)
        return pool_format("%s (held: %s)", help_for(finding), wording_holding_at(lead));
    return holder ? pool_format("%s (holder: %s)", help_for(finding), holder) : help_for(finding);
}

const char *wording_advice(const struct finding *finding)
{
    return path_lines_after(help_with_holder(finding), finding, PATH_LINES_IN_BRIEF);
}

const char *wording_completion(const struct finding *finding)
{
    if (!finding->usage.completed || finding->kind == KIND_LEAK)
        return NULL;
    if (finding->kind == KIND_LIVE)
        return pool_format("at least %s of them had already completed",
                           text_number(finding->usage.completed));
    return pool_format("at least %s of the %s made here had completed while still held",
                       text_number(finding->usage.completed), text_number(finding->usage.created));
}

const char *wording_process_within(const struct process *process, size_t width)
{
    if (process->label)
        return process->label;
    const char *text = NULL;
    for (size_t i = 0; i < process->command.count && (!text || strlen(text) < width); i++)
        text = text_joined(
            text, " ", i ? process->command.items[i] : text_base_name(process->command.items[0]));
    return text ? text : pool_format("process %d", process->pid);
}

const char *wording_process(const struct process *process)
{
    return wording_process_within(process, 60);
}

static int compare_ranks(const void *left, const void *right)
{
    return ORDER(*(const int32_t *)left, *(const int32_t *)right);
}

static const char *rank_list(const struct finding *finding)
{
    LIST(int32_t) ranks = {0};
    FOR_EACH(share, finding->shares)
        if (share->process->rank >= 0)
            APPEND(ranks, share->process->rank);
    SORT(ranks, compare_ranks);
    const char *text = NULL;
    size_t ranges = 0;
    for (size_t first = 0, last; first < ranks.count; first = last + 1) {
        for (last = first;
             last + 1 < ranks.count && ranks.items[last + 1] - ranks.items[last] <= 1;)
            last++;
        if (++ranges > RANGES_NAMED)
            return pool_format("ranks %s and %zu more", text, ranks.count - first);
        int32_t low = ranks.items[first], high = ranks.items[last];
        text = text_joined(text, ", ",
                           low == high ? pool_format("%d", low) : pool_format("%d-%d", low, high));
    }
    return text ? pool_format("%s %s", ranks.count > 1 ? "ranks" : "rank", text) : NULL;
}

const char *wording_processes(const struct finding *finding)
{
    const char *ranks = rank_list(finding), *names = NULL;
    struct map_entry *seen = NULL;
    size_t distinct = 0;
    FOR_EACH(share, finding->shares) {
        const char *name = wording_process(share->process);
        if (map_add(&seen, hash_text(0, name), 0) && distinct++ < PROCESSES_NAMED)
            names = text_joined(names, "; ", name);
    }
    if (distinct > PROCESSES_NAMED)
        names = pool_format("%s; and %zu more", names, distinct - PROCESSES_NAMED);
    if (ranks)
        return pool_format("%s of %s", ranks, names);
    return finding->shares.count > 1
               ? pool_format("%zu processes: %s", finding->shares.count, names)
               : names;
}

static bool is_counted(const struct finding *finding)
{
    return finding_is_open(finding) && !finding->is_only_note;
}

static void count_sites(const struct report *report, uint64_t counts[KIND_COUNT])
{
    struct map_entry *seen = NULL;
    FOR_EACH(finding, report->findings)
        if (is_counted(*finding) && map_add(&seen, finding_fold_key(*finding), 0))
            counts[(*finding)->kind]++;
}

/*
 * An error path counts as one mistake, as it is one entry in the report, even if it leaks handles
 * from several lines.
 */
static void count_error_paths(const struct report *report, uint64_t counts[KIND_COUNT])
{
    struct map_entry *seen = NULL;
    failure_fold_list folds = failures_fold(report, false);
    FOR_EACH(fold, folds)
        FOR_EACH(finding, (*fold)->findings)
            if (is_counted(finding) && map_add(&seen, (uintptr_t)*fold, finding->kind))
                counts[finding->kind]++;
}

static const char *counted_kinds(const struct report *report)
{
    static const char *const plurals[KIND_COUNT] = {
        [KIND_USE_AFTER_RELEASE] = "uses after release",
        [KIND_OVER_RELEASE] = "over-releases",
        [KIND_EARLY_RELEASE] = "early releases",
        [KIND_LATE_RELEASE] = "late releases",
        [KIND_CRASH] = "crashes",
        [KIND_HANG] = "hangs",
        [KIND_LEAK] = "leaks",
        [KIND_LIMIT] = "limits exceeded",
        [KIND_EXHAUSTION] = "failures for lack of memory or resources",
        [KIND_HOARD] = "hoards",
        [KIND_LIVE] = "sites with live handles",
    };
    static const char *const singulars[KIND_COUNT] = {[KIND_LIMIT] = "limit exceeded",
                                                      [KIND_EXHAUSTION] =
                                                          "failure for lack of memory or resources",
                                                      [KIND_LIVE] = "site with live handles"};
    uint64_t counts[KIND_COUNT] = {0};
    if (report->injection.has_run)
        count_error_paths(report, counts);
    else
        count_sites(report, counts);
    const char *text = NULL;
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        if (counts[kind] && kinds[kind].severity != SEVERITY_NOTE)
            text = text_joined(text, ", ",
                               text_counted(counts[kind],
                                            singulars[kind] ? singulars[kind] : kinds[kind].name,
                                            plurals[kind]));
    return text;
}

static const char *set_aside(const struct report *report)
{
    uint64_t suppressed = 0, known = 0, kept = 0;
    FOR_EACH(finding, report->findings) {
        suppressed += (*finding)->gate.suppressed_by && finding_severity(*finding) != SEVERITY_NOTE;
        kept += (*finding)->kind == KIND_KEPT && !((*finding)->type.flags & TYPE_IS_POOLED)
                    ? (*finding)->count
                    : 0;
        known += finding_matters(*finding) && (*finding)->gate.baseline == BASELINE_KNOWN;
    }
    uint64_t left_at_once = 0;
    FOR_EACH(process, report->processes)
        left_at_once += (*process)->left_at_once && (*process)->end == END_ABNORMAL;
    const struct {
        uint64_t count;
        const char *what;
    } parts[] = {{report_count_ends(report, END_ABNORMAL) - left_at_once, "ended abnormally"},
                 {left_at_once, "left by _exit"},
                 {report_count_ends(report, END_RUNNING), "still running"},
                 {kept, "kept by libraries"},
                 {suppressed, "suppressed"},
                 {known, "in the baseline"},
                 {report->hidden, "below --min-count"}};
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].count)
            text = pool_format("%s; %s %s", text, text_number(parts[i].count), parts[i].what);
    if (report->has_unsure_search)
        text = pool_format("%s; lost and kept could not be told apart for sure", text);
    FOR_EACH(pool, report->opaque_pools)
        text = pool_format("%s; the blocks in %s's pool of %s are not seen", text, pool->owner,
                           text_bytes(pool->bytes));
    return text;
}

const char *wording_ending(const struct process *process)
{
    if (process->end != END_ABNORMAL)
        return NULL;
    return process->signal
               ? pool_format("died of %s, %s after its first GPU call",
                             text_signal(process->signal), text_duration(process->duration_ms))
               : "ended without running its exit handlers";
}

static const char *deaths(const struct report *report)
{
    const struct process *first = NULL;
    size_t count = 0;
    FOR_EACH(process, report->processes)
        if ((*process)->signal && !count++)
            first = *process;
    if (!first)
        return "";
    return pool_format("%s (pid %d) %s%s; ", wording_process_within(first, 1), first->pid,
                       wording_ending(first),
                       count > 1 ? pool_format(", and %zu more died", count - 1) : "");
}

static const char *injection_summary(const struct report *report, const char *found)
{
    const struct injection_tally *tally = &report->injection;
    const char *text =
        pool_format("%s in %s tried", found, text_counted(tally->tried, "failure", "failures"));
    if (tally->gave_up.count)
        text =
            pool_format("%s; %s only ended the program", text, text_number(tally->gave_up.count));
    if (tally->not_tried.count)
        text = pool_format("%s; %s not tried", text, text_number(tally->not_tried.count));
    if (tally->left_out)
        text = pool_format("%s; %s left out", text, text_number(tally->left_out));
    return pool_format("%s%s", text, set_aside(report));
}

const char *wording_summary(const struct report *report)
{
    if (report->verdict == VERDICT_NOTHING_SEEN)
        return "no GPU call was seen, so nothing was checked";
    bool has_running = report_count_ends(report, END_RUNNING);
    const char *found = counted_kinds(report);
    if (report->verdict == VERDICT_INCOMPLETE)
        found = pool_format("incomplete: %s", found ? found : "no finding in what was recorded");
    else if (!found)
        found = report->hidden                                  ? "nothing large"
                : report->verdict == VERDICT_FINDINGS           ? "nothing new"
                : has_running                                   ? "nothing held so far"
                : *deaths(report) && !report->injection.has_run ? "nothing held"
                                                                : "no leaks";
    if (report->injection.has_run)
        return injection_summary(report, found);
    return pool_format("%s%s in %s%s; %s checked", deaths(report), found,
                       text_counted(report->processes.count, "process", "processes"),
                       set_aside(report), text_counted(report->calls, "call", "calls"));
}

const char *wording_as_it_was(const struct finding *finding)
{
    struct amount before = finding->gate.in_baseline;
    return before.count < finding->count ? text_number(before.count)
           : before.bytes < finding->bytes
               ? text_bytes(before.bytes)
               : pool_format("%s, now %s",
                             text_counted(before.references, "reference", "references"),
                             text_number(finding_amount(finding).references));
}
