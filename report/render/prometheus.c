/*
 * Prometheus's text exposition format. No label holds a process id, so a series lasts through a
 * restart. Whatever has the same labels is added up, since a series may appear only once.
 */
#include "base/text.h"
#include "model/places.h"
#include "render/renderers.h"

#include <inttypes.h>
#include <string.h>

enum metric_id {
    PROCESSES,
    CALLS,
    RESIDENT,
    HOST_GROWTH,
    HELD,
    PEAK_HELD,
    LIVE_HANDLES,
    PEAK_HANDLES,
    LIVE_BYTES,
    PEAK_BYTES,
    SITE_HANDLES,
    SITE_BYTES,
    SITE_PEAK_BYTES,
    FINDINGS,
    VERDICT,
    METRIC_COUNT,
};

static const struct {
    const char *name;
    const char *help;
} metrics[METRIC_COUNT] = {
    [PROCESSES] = {"running_processes", "Processes that are still running."},
    [CALLS] = {"calls_total", "GPU calls checked."},
    [RESIDENT] = {"resident_bytes", "Resident memory at the last reading."},
    [HOST_GROWTH] = {"growing_outside_handles", "Processes that grow while their handles do not."},
    [HELD] = {"memory_live_bytes", "Memory in live handles, with each byte counted once."},
    [PEAK_HELD] = {"memory_peak_bytes", "The most memory in live handles at once."},
    [LIVE_HANDLES] = {"live_handles", "Live handles by type."},
    [PEAK_HANDLES] = {"peak_handles", "The most live handles at once, by type."},
    [LIVE_BYTES] = {"live_bytes", "Bytes in live handles by type."},
    [PEAK_BYTES] = {"peak_bytes", "The most bytes at once, by type."},
    [SITE_HANDLES] = {"site_live_handles", "Live handles by call site."},
    [SITE_BYTES] = {"site_live_bytes", "Bytes in live handles by call site."},
    [SITE_PEAK_BYTES] = {"site_peak_bytes", "The sum of the peaks of a call site's stacks."},
    [FINDINGS] = {"findings", "Findings that are neither suppressed nor in the baseline."},
    [VERDICT] = {"verdict", "1 for the verdict of the whole report, and 0 for the others."},
};

struct point {
    const char *labels;
    uint64_t value;
};

struct exposition {
    struct map_entry *by_labels;
    struct map_entry *counted; /* what has been added to each point, so none is added twice */
    LIST(struct point *) points[METRIC_COUNT];
};

static struct point *point_of(struct exposition *all, enum metric_id metric, const char *labels)
{
    struct point *point = map_value(&all->by_labels, metric, hash_text(0, labels), sizeof *point);
    if (!point->labels) {
        point->labels = labels;
        APPEND(all->points[metric], point);
    }
    return point;
}

/* The format has no \xNN, so the backslash of such a sequence is escaped like any other. */
static const char *label(const char *name, const char *value)
{
    char *printable;
    size_t size;
    FILE *out = open_memstream(&printable, &size);
    if (!out)
        fail("out of memory");
    text_print_for_log(out, value ? value : "");
    fclose(out);
    char *escaped = pool_allocate(2 * size + 1, 1), *end = escaped;
    for (const char *c = printable; *c; c++) {
        if (*c == '\\' || *c == '"')
            *end++ = '\\';
        *end++ = *c;
    }
    free(printable);
    return pool_format("%s=\"%s\"", name, escaped);
}

static const char *with(const char *labels, const char *name, const char *value)
{
    return pool_format("%s,%s", labels, label(name, value));
}

static const char *process_labels(const struct process *process)
{
    const char *program = process->command.count ? text_base_name(process->command.items[0]) : "";
    const char *labels = label("process", process->label ? process->label : program);
    return process->rank < 0 ? labels : pool_format("%s,rank=\"%d\"", labels, process->rank);
}

static void add_verdict(struct exposition *all, const struct report *report, const char *labels)
{
    for (enum verdict verdict = 0; verdict <= VERDICT_NOTHING_SEEN; verdict++)
        point_of(all, VERDICT, with(labels, "verdict", verdict_names[verdict]))->value =
            verdict == report->verdict;
    for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
        point_of(all, FINDINGS, with(labels, "kind", kinds[kind].name));
}

static void add_process(struct exposition *all, const struct process *process)
{
    const char *labels = process_labels(process);
    point_of(all, PROCESSES, labels)->value += process->end == END_RUNNING;
    point_of(all, CALLS, labels)->value += process->calls;
    point_of(all, HOST_GROWTH, labels)->value += process->grows_outside_handles;
    point_of(all, HELD, labels)->value += process->live_bytes;
    point_of(all, PEAK_HELD, labels)->value += process->peak_bytes;
    if (process->resident_bytes)
        point_of(all, RESIDENT, labels)->value += process->resident_bytes;
    FOR_EACH(total, process->totals) {
        const char *of_type = with(labels, "type", total->type);
        point_of(all, LIVE_HANDLES, of_type)->value += total->live;
        point_of(all, PEAK_HANDLES, of_type)->value += total->peak;
        if (total->has_size)
            point_of(all, LIVE_BYTES, of_type)->value += total->live_bytes;
        if (total->has_peak_bytes)
            point_of(all, PEAK_BYTES, of_type)->value += total->peak_bytes;
    }
}

static const char *site_labels(const struct finding *finding, const struct process *process)
{
    const struct frame *site = stack_site(finding->stack);
    const char *labels = with(process_labels(process), "type", finding->type.name);
    return with(with(labels, "site", place_location(site)), "function", site->function);
}

static void add_site(struct exposition *all, const struct finding *finding)
{
    bool is_held =
        finding->kind == KIND_LIVE || finding->kind == KIND_LEAK || finding->kind == KIND_KEPT;
    if (!is_held && finding->kind != KIND_HOARD)
        return;
    FOR_EACH(share, finding->shares) {
        const char *labels = site_labels(finding, share->process);
        point_of(all, SITE_HANDLES, labels)->value += is_held ? share->count : 0;
        if (finding->type.flags & TYPE_IS_SIZED)
            point_of(all, SITE_BYTES, labels)->value += is_held ? share->bytes : 0;
    }
    FOR_EACH(series, finding->usage.timeline) {
        if (!(*series)->has_bytes)
            continue;
        struct point *peak =
            point_of(all, SITE_PEAK_BYTES, site_labels(finding, (*series)->process));
        if (map_add(&all->counted, (uintptr_t)peak, (uintptr_t)*series))
            peak->value += series_peak_bytes(*series);
    }
}

static void count_finding(struct exposition *all, const struct finding *finding)
{
    FOR_EACH(share, finding->shares) {
        struct point *count = point_of(
            all, FINDINGS, with(process_labels(share->process), "kind", kinds[finding->kind].name));
        count->value += map_add(&all->counted, (uintptr_t)count, (uintptr_t)finding);
    }
}

static int compare_points(const void *left, const void *right)
{
    return strcmp((*(struct point *const *)left)->labels, (*(struct point *const *)right)->labels);
}

void render_prometheus(FILE *out, const struct report *report, const struct options *options)
{
    (void)options;
    struct exposition all = {0};
    if (!report->processes.count)
        add_verdict(&all, report, label("process", ""));
    FOR_EACH(process, report->processes) {
        add_verdict(&all, report, process_labels(*process));
        add_process(&all, *process);
    }
    FOR_EACH(finding, report->findings) {
        if (!(*finding)->gate.suppressed_by)
            add_site(&all, *finding);
        if (finding_is_open(*finding))
            count_finding(&all, *finding);
    }
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        const char *name = metrics[id].name;
        if (all.points[id].count)
            fprintf(out, "# HELP refaudit_%s %s\n# TYPE refaudit_%s %s\n", name, metrics[id].help,
                    name, id == CALLS ? "counter" : "gauge");
        SORT(all.points[id], compare_points);
        FOR_EACH(point, all.points[id])
            fprintf(out, "refaudit_%s{%s} %" PRIu64 "\n", name, (*point)->labels, (*point)->value);
    }
}
