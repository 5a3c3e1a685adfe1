/*
 * The HTML report: one page that needs no other file. Its data is JSON in which each frame and
 * phrase is stored once and referred to by number, so that 10,000 findings stay small.
 */
#include "base/embed.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "render/renderers.h"
#include "symbols/source.h"
#include "words/help.h"
#include "words/path_lines.h"
#include "words/wording.h"

#include <string.h>
#include <time.h>

EMBED_TEXT(page_html, "report/render/page/page.html");
EMBED_TEXT(page_css, "report/render/page/page.css");
EMBED_TEXT(page_nodes, "report/render/page/nodes.js");
EMBED_TEXT(page_findings, "report/render/page/findings.js");
EMBED_TEXT(page_memory, "report/render/page/memory.js");
EMBED_TEXT(page_charts, "report/render/page/charts.js");
EMBED_TEXT(page_flame, "report/render/page/flame.js");
EMBED_TEXT(page_script, "report/render/page/page.js");
EMBED_TEXT(chart_library, CHART_JS);

/* Limits on the page's size. The page tells its reader when something was left out. */
enum {
    MOST_SERIES = 5000, /* timelines of sites; the largest findings get theirs first */
    MOST_HISTORIES = 1000,
    MOST_STEPS = 100,
};

struct page {
    struct json json;
    struct map_entry *numbers;
    LIST(const struct frame *) frames;
    text_list phrases;
    struct map_entry *charted;
    size_t lines;
};

static void put_frame(struct page *page, const struct frame *frame)
{
    void **number = map_slot(&page->numbers, frame->place, 'f');
    if (!*number) {
        APPEND(page->frames, frame);
        *number = (void *)page->frames.count;
    }
    json_put_number(&page->json, NULL, (uintptr_t)*number - 1);
}

static void put_phrase(struct page *page, const char *key, const char *text)
{
    void **number = text ? map_slot(&page->numbers, hash_text(0, text), 't') : NULL;
    if (number && !*number) {
        APPEND(page->phrases, text);
        *number = (void *)page->phrases.count;
    }
    if (number)
        json_put_number(&page->json, key, (uintptr_t)*number - 1);
}

static uint64_t number_of(struct page *page, const struct process *process)
{
    return (uintptr_t)*map_slot(&page->numbers, (uintptr_t)process, 'p');
}

static void put_stack(struct page *page, const struct stack *stack, size_t first, size_t most)
{
    put_phrase(page, "call", stack->call);
    json_put_number(&page->json, "site", stack->site - first);
    json_open(&page->json, "stack", '[');
    for (size_t i = first; i < stack->depth && i - first < most; i++)
        put_frame(page, stack->frames[i]);
    json_close(&page->json, ']');
}

static void put_numbers(struct page *page, const uint64_t *numbers, size_t count)
{
    json_open(&page->json, NULL, '[');
    for (size_t i = 0; i < count; i++)
        json_put_number(&page->json, NULL, numbers[i]);
    json_close(&page->json, ']');
}

/*
 * A series is a process's number, and then four numbers for each sample: its time, its value, and
 * how far below and above that the value had been since the sample before.
 */
static void put_series(struct page *page, const struct series *series, bool is_in_bytes)
{
    uint64_t numbers[1 + 4 * COUNT_OF(series->samples)] = {number_of(page, series->process)};
    for (size_t i = 0; i < series->count; i++) {
        const struct sample *sample = &series->samples[i];
        struct ledger_byte_sample value =
            is_in_bytes ? sample->bytes
                        : (struct ledger_byte_sample){sample->live, sample->low, sample->high};
        numbers[1 + 4 * i] = sample->ms;
        numbers[2 + 4 * i] = value.live;
        numbers[3 + 4 * i] = value.low < value.live ? value.live - value.low : 0;
        numbers[4 + 4 * i] = value.high > value.live ? value.high - value.live : 0;
    }
    put_numbers(page, numbers, 1 + 4 * series->count);
}

static void put_timeline(struct page *page, timeline all)
{
    json_open(&page->json, "series", '[');
    FOR_EACH(series, all)
        put_series(page, *series, false);
    json_close(&page->json, ']');
    json_open(&page->json, "byteSeries", '[');
    FOR_EACH(series, all)
        if ((*series)->has_bytes)
            put_series(page, *series, true);
    json_close(&page->json, ']');
}

static void put_holding(struct page *page, const struct holding *holding, timeline series)
{
    struct json *json = &page->json;
    json_open(json, NULL, '{');
    put_phrase(page, "type", holding->type.name);
    json_put_number(json, "count", holding->count);
    json_put_number(json, "bytes", holding->bytes);
    json_put_number(json, "growing", holding->is_growing);
    put_stack(page, holding->stack, 0, SIZE_MAX);
    if (series.count)
        put_timeline(page, series);
    json_close(json, '}');
}

/* One line may be reached through many stacks, each of which has a series. */
static timeline timeline_of_line(const struct moment *moment, const struct holding *line)
{
    timeline all = {0};
    FOR_EACH(part, moment->stacks)
        if (stack_site(part->stack)->place == stack_site(line->stack)->place &&
            text_equal(part->type.name, line->type.name))
            APPEND(all, part->series);
    return all;
}

/*
 * `lead` is the line to fix, and only a finding's moment has one. It is written first. The lines
 * get timelines for the chart only if there is a lead.
 */
static void put_moment_fields(struct page *page, const struct moment *moment,
                              const struct holding *lead)
{
    struct json *json = &page->json;
    json_put_number(json, "process", number_of(page, moment->process));
    json_put_number(json, "ms", moment->ms);
    json_put_number(json, "count", moment->count);
    json_put_number(json, "bytes", moment->bytes);
    json_open(json, "largest", '[');
    if (lead)
        put_holding(page, lead, timeline_of_line(moment, lead));
    FOR_EACH(line, moment->largest)
        if (line != lead)
            put_holding(page, line, lead ? timeline_of_line(moment, line) : (timeline){0});
    json_close(json, ']');
}

static void put_moment(struct page *page, const struct finding *finding)
{
    const struct moment *moment = finding->shortage.moment;
    json_open(&page->json, "moment", '{');
    put_moment_fields(page, moment, finding_leading_holder(finding));
    if (moment->bytes_in_segments > moment->bytes + finding->bytes)
        json_put_number(&page->json, "inPools", moment->bytes_in_segments);
    json_close(&page->json, '}');
}

static void put_memory(struct page *page, const struct report *report)
{
    struct json *json = &page->json;
    json_put_number(json, "budgetBytes", report->budget_bytes);
    render_json_pools(json, "opaquePools", report);
    if (!report->peak)
        return;
    json_open(json, "peak", '{');
    put_moment_fields(page, report->peak, NULL);
    json_open(json, "stacks", '[');
    FOR_EACH(holding, report->peak->stacks)
        put_holding(page, holding, (timeline){0});
    json_close(json, ']');
    json_close(json, '}');
}

static void put_history(struct page *page, history steps, bool has_room)
{
    struct json *json = &page->json;
    size_t left_out = 0;
    json_open(json, "history", '[');
    FOR_EACH(step, steps) {
        if (!has_room || (step - steps.items >= MOST_STEPS && !step->unmatched)) {
            left_out++;
            continue;
        }
        json_open(json, NULL, '{');
        json_put_string(json, "role", role_names[step->role]);
        json_put_number(json, "count", step->count);
        json_put_number(json, "unmatched", step->unmatched);
        put_stack(page, step->stack, step->stack->site, 2);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_put_number(json, "stepsLeftOut", left_out);
}

static void put_failure(struct page *page, const struct failure *failure, uint64_t count)
{
    json_open(&page->json, NULL, '{');
    put_stack(page, failure->stack, 0, SIZE_MAX);
    put_phrase(page, "error", failure->error);
    put_phrase(page, "command", failure->command);
    json_put_number(&page->json, "count", count);
    json_close(&page->json, '}');
}

static void put_evidence(struct page *page, const struct finding *finding)
{
    struct json *json = &page->json;
    json_open(json, "related", '[');
    FOR_EACH(related, finding->related) {
        json_open(json, NULL, '{');
        put_phrase(page, "phrase", relations[related->relation].phrase);
        put_stack(page, related->stack, 0, SIZE_MAX);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "injected", '[');
    FOR_EACH(injected, finding->injected)
        put_failure(page, injected->failure, injected->count);
    json_close(json, ']');
}

/*
 * Writes the headline as the text before and after its amount. The page fills the amount in, since
 * that depends on which process the reader has chosen.
 */
static void put_headline(struct page *page, const struct finding *finding)
{
    const char *headline = wording_headline(finding), *amount = wording_amount(finding);
    const char *fact = strchr(headline, '\0') - strlen(wording_fact(finding));
    const char *at = kinds[finding->kind].counts_calls ? strchr(fact, '\0') - strlen(amount) : fact;
    put_phrase(page, "before", pool_format("%.*s", (int)(at - headline), headline));
    put_phrase(page, "after", at + strlen(amount));
}

static const char *standing_of(const struct finding *finding)
{
    const char *state = finding->gate.baseline == BASELINE_NEW     ? "new"
                        : finding->gate.baseline == BASELINE_KNOWN ? "known"
                        : finding->gate.baseline == BASELINE_GROWN
                            ? pool_format("grown, was %s", wording_as_it_was(finding))
                            : NULL;
    return finding->gate.has_moved ? text_joined(state, ", ", "moved") : state;
}

static void put_paths(struct page *page, const struct finding *finding)
{
    path_lines lines = path_lines_of(finding, SIZE_MAX);
    if (!lines.count)
        return;
    json_open(&page->json, "paths", '[');
    FOR_EACH(line, lines) {
        json_open(&page->json, NULL, '{');
        put_phrase(page, "label", line->label);
        put_phrase(page, "text", line->text);
        json_close(&page->json, '}');
    }
    json_close(&page->json, ']');
}

/* Findings that the page's heading counts as one get the same number. It is not a source line. */
static void put_fold_number(struct page *page, const struct finding *finding)
{
    void **number = map_slot(&page->numbers, finding_fold_key(finding), 'l');
    if (!*number)
        *number = (void *)++page->lines;
    json_put_number(&page->json, "line", (uintptr_t)*number);
}

static void put_finding(struct page *page, const struct finding *finding, bool has_room)
{
    struct json *json = &page->json;
    json_open(json, NULL, '{');
    json_put_string(json, "id", finding->fingerprint);
    put_phrase(page, "kind", kinds[finding->kind].name);
    put_phrase(page, "severity",
               finding_is_open(finding) ? severity_names[finding_severity(finding)] : "accepted");
    put_phrase(page, "type", finding->type.name);
    put_fold_number(page, finding);
    put_headline(page, finding);
    put_phrase(page, "help", help_for(finding));
    put_phrase(page, "trend", trend_names[finding->usage.trend]);
    put_phrase(page, "standing", standing_of(finding));
    put_phrase(page, "pins", wording_pins(finding));
    put_phrase(page, "why", finding->blame.why);
    put_phrase(page, "confidence", confidence_names[finding->blame.confidence]);
    put_phrase(page, "holder", wording_holder(finding));
    put_paths(page, finding);
    put_phrase(page, "finished", wording_completion(finding));
    put_phrase(page, "rule", finding->gate.suppressed_by);
    if (finding->stack->wrapped_by)
        put_phrase(page, "wrapper", place_with_function(finding->stack->wrapped_by));
    if (finding->names.count)
        json_put_strings(json, "names", finding->names.items, finding->names.count);
    json_put_number(json, "shown", finding_is_shown(finding));
    json_put_number(json, "calls", kinds[finding->kind].counts_calls);
    put_stack(page, finding->stack, 0, SIZE_MAX);
    json_open(json, "shares", '[');
    FOR_EACH(share, finding->shares)
        put_numbers(page, (uint64_t[]){number_of(page, share->process), share->count, share->bytes},
                    3);
    json_close(json, ']');
    if (finding->shortage.moment)
        put_moment(page, finding);
    else if (*map_slot(&page->charted, (uintptr_t)finding, 0))
        put_timeline(page, finding->usage.timeline);
    put_evidence(page, finding);
    put_history(page, finding->history, has_room);
    json_close(json, '}');
}

static int compare_counts(const void *left, const void *right)
{
    return ORDER((*(struct finding *const *)right)->count, (*(struct finding *const *)left)->count);
}

static void choose_charted(struct page *page, const struct report *report)
{
    LIST(struct finding *) largest = {0};
    FOR_EACH(finding, report->findings)
        APPEND(largest, *finding);
    SORT(largest, compare_counts);
    size_t series = 0;
    for (size_t i = 0; i < largest.count && series < MOST_SERIES; i++) {
        *map_slot(&page->charted, (uintptr_t)largest.items[i], 0) = page;
        series += largest.items[i]->usage.timeline.count;
    }
}

static void put_process(struct page *page, const struct process *process)
{
    struct json *json = &page->json;
    json_open(json, NULL, '{');
    json_put_string(json, "name", wording_process(process));
    json_put_number(json, "pid", (uint32_t)process->pid);
    json_put_optional(json, "rank", process->rank >= 0, (uint64_t)process->rank);
    json_put_string(json, "host", process->host);
    json_put_string(json, "end", end_names[process->end]);
    json_put_string(json, "signal", process->signal ? text_signal(process->signal) : NULL);
    json_put_string(json, "ending", wording_ending(process));
    json_put_number(json, "calls", process->calls);
    json_put_number(json, "start", process->started_unix_ms);
    json_put_number(json, "duration", process->duration_ms);
    json_put_number(json, "peakBytes", process->peak_bytes);
    json_open(json, "totals", '[');
    FOR_EACH(total, process->totals) {
        json_open(json, NULL, '{');
        put_phrase(page, "type", total->type);
        json_put_number(json, "created", total->created);
        json_put_number(json, "live", total->live);
        json_put_number(json, "peak", total->peak);
        json_put_number(json, "peakBytes", total->peak_bytes);
        put_timeline(page, total->timeline);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static const char *command_of(const struct report *report, const struct options *options)
{
    const char *command = NULL;
    for (char **word = options->operands; (options->command & FOR_LAUNCH) && word && *word; word++)
        command = text_joined(command, " ", text_for_shell(*word));
    return command || !report->processes.count
               ? command
               : wording_process_within(report->processes.items[0], SIZE_MAX);
}

static void put_run(struct page *page, const struct report *report, const struct options *options)
{
    struct json *json = &page->json;
    json_put_string(json, "verdict", verdict_names[report->verdict]);
    json_put_bool(json, "gateFailed", report->gate_failed);
    json_put_number(json, "commandStatus", (uint32_t)report->command_status);
    json_put_bool(json, "isLaunched", options->command & FOR_LAUNCH);
    json_put_string(json, "version", REFAUDIT_VERSION);
    json_put_string(json, "command", command_of(report, options));
    json_put_number(json, "written", (uint64_t)time(NULL) * 1000);
    json_put_strings(json, "problems", report->problems.items, report->problems.count);
    json_put_strings(json, "notes", report->notes.items, report->notes.count);
    json_put_strings(json, "fixed", report->fixed.items, report->fixed.count);
    json_put_strings(json, "unusedRules", report->unused_rules.items, report->unused_rules.count);
    json_put_bool(json, "isInjection", report->injection.has_run);
    FOR_EACH(process, report->processes)
        *map_slot(&page->numbers, (uintptr_t)*process, 'p') =
            (void *)(uintptr_t)(process - report->processes.items);
    json_open(json, "processes", '[');
    FOR_EACH(process, report->processes)
        put_process(page, *process);
    json_close(json, ']');
    json_open(json, "types", '[');
    FOR_EACH(total, report->totals) {
        json_open(json, NULL, '{');
        json_put_string(json, "name", total->type);
        json_put_string(json, "api", total->api);
        json_put_optional(json, "budget", total->has_budget, total->budget);
        json_put_number(json, "budgetBytes", total->budget_bytes);
        if (total->at_peak) {
            json_open(json, "atPeak", '{');
            put_moment_fields(page, total->at_peak, NULL);
            json_close(json, '}');
        }
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "notTried", '[');
    FOR_EACH(failure, report->injection.not_tried)
        put_failure(page, *failure, 0);
    json_close(json, ']');
}

static void put_data(FILE *out, const struct report *report, const struct options *options)
{
    struct page page = {.json = {.out = out}};
    struct json *json = &page.json;
    json_open(json, NULL, '{');
    put_run(&page, report, options);
    put_memory(&page, report);
    choose_charted(&page, report);
    json_open(json, "findings", '[');
    FOR_EACH(finding, report->findings)
        put_finding(&page, *finding, finding - report->findings.items < MOST_HISTORIES);
    json_close(json, ']');
    json_put_strings(json, "phrases", page.phrases.items, page.phrases.count);
    json_open(json, "frames", '[');
    FOR_EACH(item, page.frames) {
        const struct frame *frame = *item;
        json_open(json, NULL, '[');
        json_put_string(json, NULL, frame->function);
        json_put_string(json, NULL, place_location(frame));
        json_put_string(json, NULL, frame->is_foreign ? NULL : source_line(frame));
        json_put_number(json, NULL, frame->is_foreign);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void render_html(FILE *out, const struct report *report, const struct options *options)
{
    const char *rest = page_html;
    for (const char *mark; (mark = strstr(rest, "{{")); rest = strstr(mark, "}}") + 2) {
        fwrite(rest, 1, (size_t)(mark - rest), out);
        if (text_starts_with(mark, "{{data}}"))
            put_data(out, report, options);
        else if (text_starts_with(mark, "{{summary}}"))
            text_print_markup(out, wording_summary(report));
        else if (text_starts_with(mark, "{{style}}"))
            fputs(page_css, out);
        else if (text_starts_with(mark, "{{library}}"))
            fputs(report->processes.count ? chart_library : "", out);
        else
            fprintf(out, "%s%s%s%s%s%s", page_nodes, page_findings, page_memory, page_charts,
                    page_flame, page_script);
    }
    fputs(rest, out);
}
