#include "cli/top/view.h"

#include "base/clock.h"
#include "cli/pipeline.h"
#include "diagnose/amounts/host_memory.h"
#include "read/inputs.h"
#include "read/ledger_file.h"
#include "read/resident.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct reading {
    uint64_t key;
    uint64_t references;
    uint64_t first_references;
};

struct host_timeline {
    uint64_t key;
    struct ledger_host_memory memory;
};

static int compare_rows(const void *left_row, const void *right_row, void *order)
{
    const struct row *left = left_row, *right = right_row;
    int result = *(int *)order == 'b'   ? ORDER(right->finding->bytes, left->finding->bytes)
                 : *(int *)order == 'r' ? ORDER(right->rate, left->rate)
                 : *(int *)order == 'l' ? 0
                                        : ORDER(right->growth, left->growth);
    result = result ? result : ORDER(right->finding->count, left->finding->count);
    return result ? result : ORDER(left->key, right->key);
}

void view_sort(struct view *view)
{
    if (view->rows.count)
        qsort_r(view->rows.items, view->rows.count, sizeof *view->rows.items, compare_rows,
                &view->order);
}

bool view_is_running(const struct view *view)
{
    return report_count_ends(&view->report, END_RUNNING);
}

double view_age(const struct view *view)
{
    return (double)(clock_ns(CLOCK_MONOTONIC) - view->read_at_ns) / 1e9;
}

/*
 * At the first refresh there is no earlier count to compare with, so the rate comes from the growth
 * in the ledger's timeline.
 */
static double first_rate(const struct finding *finding)
{
    return finding->usage.growth_ms
               ? 1000 * (double)finding->usage.growth / (double)finding->usage.growth_ms
               : 0;
}

static void make_rows(struct view *view)
{
    struct map_entry *earlier = NULL;
    for (size_t i = 0; i < view->reading_count; i++)
        *map_slot(&earlier, view->readings[i].key, 0) = &view->readings[i];
    struct reading *readings = allocate(view->report.findings.count, sizeof *readings);
    double seconds = view_age(view);
    view->read_at_ns = clock_ns(CLOCK_MONOTONIC);
    view->rows = (__typeof__(view->rows)){0};
    FOR_EACH(item, view->report.findings) {
        const struct finding *finding = *item;
        if ((finding->kind != KIND_LIVE && finding->kind != KIND_LEAK) ||
            !(finding_is_open(finding) || view->options.values.text[OPTION_VERBOSE]))
            continue;
        uint64_t key = hash_text(finding->stack->key, finding->type.name);
        const struct reading *before = *map_slot(&earlier, key, 0);
        uint64_t references = finding_amount(finding).references,
                 first = before           ? before->first_references
                         : view->readings ? 0
                                          : references;
        /*
         * The ledger has no timeline of references, so their growth is counted from the time when
         * `top` started.
         */
        uint64_t seen = finding->extra_references && references > first ? references - first : 0;
        double change = (double)references - (before ? (double)before->references : 0);
        readings[view->rows.count] = (struct reading){key, references, first};
        APPEND(view->rows,
               (struct row){finding, key, view->readings ? change / seconds : first_rate(finding),
                            seen > finding->usage.growth ? seen : finding->usage.growth});
    }
    free(view->readings);
    view->readings = readings;
    view->reading_count = view->rows.count;
}

/* Keeps a timeline of resident memory for each process that no `refaudit run` does that for. */
static void sample_host_memory(struct view *view)
{
    struct map_entry *earlier = NULL;
    for (size_t i = 0; i < view->timeline_count; i++)
        *map_slot(&earlier, view->timelines[i].key, 0) = &view->timelines[i];
    struct host_timeline *timelines = allocate(view->report.processes.count, sizeof *timelines);
    view->timeline_count = 0;
    FOR_EACH(item, view->report.processes) {
        struct process *process = *item;
        uint64_t key = hash_number(process->started_unix_ms, (uint32_t)process->pid);
        const struct host_timeline *before = *map_slot(&earlier, key, 0);
        struct resident now = resident_read(process->visible_pid);
        if (process->host_memory || (!before && !now.bytes))
            continue;
        struct host_timeline *own = &timelines[view->timeline_count++];
        *own = before ? *before : (struct host_timeline){.key = key};
        if (now.bytes)
            resident_add_sample(&own->memory, now.bytes,
                                (struct ledger_host_sample){process->duration_ms, now.anonymous,
                                                            process->live_bytes});
        process->host_memory = &own->memory;
        process->resident_bytes = own->memory.resident;
        process->peak_resident_bytes = own->memory.peak_resident;
        diagnose_host_memory(&view->report, process);
    }
    free(view->timelines);
    view->timelines = timelines;
}

static bool find_ledgers(const struct view *view, text_list *ledgers)
{
    struct stat status;
    if (view->follows_children)
        return inputs_add_descendants(ledgers, view->source);
    if (view->descriptor >= 0 && ledger_file_pid(view->source) < 0)
        APPEND(*ledgers, pool_format("/proc/self/fd/%d", view->descriptor));
    else if (lstat(view->source, &status) != 0)
        return false;
    else if (stat(view->source, &status) == 0 && S_ISDIR(status.st_mode))
        inputs_add_files(ledgers, view->source, "", LEDGER_SUFFIX);
    else
        APPEND(*ledgers, view->source);
    return true;
}

bool view_refresh(struct view *view)
{
    /* Check before the pool is emptied, so that the last table stays if the ledgers have gone. */
    if (!find_ledgers(view, &(text_list){0}))
        return false;
    pool_release();
    pipeline_reread_allowances(&view->options);
    text_list ledgers = {0};
    find_ledgers(view, &ledgers);
    view->report = (struct report){.hides_progress = true};
    pipeline_read(&view->report, &view->options, ledgers);
    sample_host_memory(view);
    pipeline_judge(&view->report, &view->options);
    make_rows(view);
    return true;
}

void view_open(struct view *view, const struct options *options, const char *operand)
{
    text_list ledgers = {0};
    inputs_add(&ledgers, operand);
    bool is_path = access(operand, F_OK) == 0;
    const char *last = is_path ? NULL : ledgers.items[ledgers.count - 1];
    bool follows_children = !is_path && ledger_file_pid(last) != strtol(operand, NULL, 10) &&
                            inputs_add_descendants(&(text_list){0}, operand);
    *view = (struct view){.options = *options,
                          .source = copy_text(is_path || follows_children ? operand : last),
                          .descriptor = -1,
                          .follows_children = follows_children};
    view->options.output_count = 0;
    if (!follows_children && ledger_file_pid(view->source) >= 0)
        view->descriptor = open(view->source, O_RDONLY | O_CLOEXEC);
    const struct report *report = &view->report;
    if (!view_refresh(view) || (report->problems.count && !report->processes.count))
        fail("%s", report->problems.count ? report->problems.items[0] : "the program has ended");
}

void view_close(struct view *view)
{
    if (view->descriptor >= 0)
        close(view->descriptor);
    free(view->source);
    free(view->readings);
    free(view->timelines);
}
