/*
 * One page that needs nothing else. Its data is JSON in which frames and phrases are stored once
 * and named by number, so that 10,000 findings stay small.
 */
#include "base/embed.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "render/renderers.h"
#include "symbols/source.h"
#include "words/help.h"
#include "words/wording.h"

#include <string.h>

EMBED_TEXT(page_html, "report/render/page/page.html");
EMBED_TEXT(page_css, "report/render/page/page.css");
EMBED_TEXT(page_script, "report/render/page/page.js");
EMBED_TEXT(page_charts, "report/render/page/charts.js");

enum {
    /* Findings past these get no timeline, and a shorter stack. */
    DETAILED_FINDINGS = 300,
    SHORT_STACK = 24,
    MAX_SERIES = 256,
    MAX_HISTORY = 100,
};

struct page {
    struct json json;
    struct map_entry *numbers;
    LIST(const struct frame *) frames;
    text_list phrases;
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

static void put_stack(struct page *page, const struct stack *stack, bool is_whole)
{
    size_t first = is_whole ? 0 : stack->site;
    put_phrase(page, "call", stack->call);
    json_put_number(&page->json, "site", stack->site - first);
    json_open(&page->json, "stack", '[');
    for (size_t i = first; i < stack->depth && (is_whole || i < first + SHORT_STACK); i++)
        put_frame(page, stack->frames[i]);
    json_close(&page->json, ']');
}

/* Each is a process's number, and then pairs of a time and a count. */
static void put_timeline(struct page *page, timeline all)
{
    json_open(&page->json, "series", '[');
    for (size_t s = 0; s < all.count && s < MAX_SERIES; s++) {
        json_open(&page->json, NULL, '[');
        json_put_number(&page->json, NULL, number_of(page, all.items[s]->process));
        for (size_t i = 0; i < all.items[s]->count; i++) {
            json_put_number(&page->json, NULL, all.items[s]->samples[i].ms);
            json_put_number(&page->json, NULL, all.items[s]->samples[i].live);
        }
        json_close(&page->json, ']');
    }
    json_close(&page->json, ']');
}

static void put_evidence(struct page *page, const struct finding *finding)
{
    struct json *json = &page->json;
    json_open(json, "related", '[');
    FOR_EACH(related, finding->related) {
        json_open(json, NULL, '{');
        put_phrase(page, "phrase", relations[related->relation].phrase);
        put_stack(page, related->stack, true);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "history", '[');
    FOR_EACH(step, finding->history) {
        if (step - finding->history.items >= MAX_HISTORY && !step->unmatched)
            continue;
        json_open(json, NULL, '{');
        json_put_string(json, "role", role_names[step->role]);
        json_put_number(json, "count", step->count);
        json_put_number(json, "unmatched", step->unmatched);
        put_stack(page, step->stack, false);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_finding(struct page *page, const struct finding *finding, bool is_detailed)
{
    struct json *json = &page->json;
    json_open(json, NULL, '{');
    put_phrase(page, "kind", kinds[finding->kind].name);
    put_phrase(page, "severity",
               finding_is_open(finding) ? severity_names[finding_severity(finding)] : "accepted");
    put_phrase(page, "type", finding->type.name);
    put_phrase(page, "title", wording_headline(finding));
    put_phrase(page, "help", help_for(finding));
    put_phrase(page, "trend", trend_names[finding->trend]);
    put_phrase(page, "pins", wording_pins(finding));
    put_phrase(page, "why", finding->why);
    put_phrase(page, "holder", wording_holder(finding));
    put_phrase(page, "finished", wording_completion(finding));
    put_phrase(page, "rule", finding->suppressed_by);
    put_phrase(page, "where", wording_processes(finding));
    json_put_number(json, "count", finding->count);
    put_stack(page, finding->stack, is_detailed);
    json_open(json, "in", '[');
    FOR_EACH(share, finding->shares)
        json_put_number(json, NULL, number_of(page, share->process));
    json_close(json, ']');
    if (is_detailed) {
        put_timeline(page, finding->timeline);
        put_evidence(page, finding);
    }
    json_close(json, '}');
}

static void put_run(struct page *page, const struct report *report)
{
    struct json *json = &page->json;
    json_put_string(json, "verdict", verdict_names[report->verdict]);
    json_put_string(json, "summary", wording_summary(report));
    json_put_strings(json, "problems", report->problems.items, report->problems.count);
    json_put_strings(json, "notes", report->notes.items, report->notes.count);
    json_open(json, "processes", '[');
    FOR_EACH(process, report->processes) {
        *map_slot(&page->numbers, (uintptr_t)*process, 'p') =
            (void *)(uintptr_t)(process - report->processes.items);
        json_open(json, NULL, '{');
        json_put_string(json, "name", wording_process(*process));
        json_put_number(json, "pid", (uint32_t)(*process)->pid);
        json_put_string(json, "end", end_names[(*process)->end]);
        json_put_number(json, "start", (*process)->started_unix_ms);
        json_put_number(json, "duration", (*process)->duration_ms);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "totals", '[');
    FOR_EACH(total, report->totals) {
        json_open(json, NULL, '{');
        json_put_string(json, "type", total->type);
        json_put_number(json, "peak", total->peak);
        json_put_optional(json, "budget", total->has_budget, total->budget);
        put_timeline(page, total->timeline);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_data(FILE *out, const struct report *report)
{
    struct page page = {.json = {.out = out}};
    struct json *json = &page.json;
    json_open(json, NULL, '{');
    put_run(&page, report);
    json_open(json, "findings", '[');
    FOR_EACH(finding, report->findings)
        put_finding(&page, *finding, finding - report->findings.items < DETAILED_FINDINGS);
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
    (void)options;
    const char *rest = page_html;
    for (const char *mark; (mark = strstr(rest, "{{")); rest = strstr(mark, "}}") + 2) {
        fwrite(rest, 1, (size_t)(mark - rest), out);
        if (text_starts_with(mark, "{{data}}"))
            put_data(out, report);
        else if (text_starts_with(mark, "{{summary}}"))
            text_print_markup(out, wording_summary(report));
        else if (text_starts_with(mark, "{{style}}"))
            fputs(page_css, out);
        else
            fprintf(out, "%s%s", page_charts, page_script);
    }
    fputs(rest, out);
}
