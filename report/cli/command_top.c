/* A live table of sites. It only reads ledgers, so the program never waits for it. */
#include "base/terminal.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/pipeline.h"
#include "read/inputs.h"
#include "read/ledger_file.h"
#include "words/sparkline.h"
#include "words/wording.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    SNAPSHOT_ROWS = 20,
    STACK_ROWS = 8,
};

struct reading {
    uint64_t key;
    uint64_t references;
    uint64_t first_references;
};

struct row {
    const struct finding *finding;
    uint64_t key;
    double rate;
    uint64_t growth;
};

/* The pool is emptied at each refresh, so what must last is on the heap. */
struct view {
    const struct options *options;
    char *source; /* a ledger, a folder, or the id of a process whose descendants have ledgers */
    bool follows_children;
    int order;
    uint64_t selected;
    struct reading *readings;
    size_t reading_count;
    double read_at;
    struct report report;
    LIST(struct row) rows;
};

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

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

static bool is_running(const struct view *view)
{
    return report_count_ends(&view->report, END_RUNNING);
}

/* Returns false once the ledger has been removed, as it is after a normal exit. */
static bool refresh(struct view *view)
{
    struct stat status = {0};
    if (!view->follows_children && stat(view->source, &status) != 0)
        return false;
    if (view->follows_children && !inputs_add_descendants(&(text_list){0}, view->source))
        return false;
    pool_release();
    pipeline_prepare(view->options);
    text_list ledgers = {0};
    if (view->follows_children)
        inputs_add_descendants(&ledgers, view->source);
    else if (S_ISDIR(status.st_mode))
        inputs_add_files(&ledgers, view->source, "", LEDGER_SUFFIX);
    else
        APPEND(ledgers, view->source);
    view->report = (struct report){.is_watched = true};
    pipeline_read(&view->report, view->options, ledgers);
    pipeline_judge(&view->report, view->options);

    struct map_entry *earlier = NULL;
    for (size_t i = 0; i < view->reading_count; i++)
        *map_slot(&earlier, view->readings[i].key, 0) = &view->readings[i];
    struct reading *readings = allocate(view->report.findings.count, sizeof *readings);
    double now = seconds_now();
    view->rows = (__typeof__(view->rows)){0};
    FOR_EACH(item, view->report.findings) {
        const struct finding *finding = *item;
        if ((finding->kind != KIND_LIVE && finding->kind != KIND_LEAK) ||
            !(finding_is_open(finding) || view->options->values.text[OPTION_VERBOSE]))
            continue;
        uint64_t key = hash_text(finding->stack->key, finding->type.name);
        const struct reading *before = *map_slot(&earlier, key, 0);
        uint64_t references = finding_amount(finding).references,
                 first = before           ? before->first_references
                         : view->readings ? 0
                                          : references;
        /* The ledger has no timeline of references, so their growth is what has been seen here. */
        uint64_t seen = finding->extra_references && references > first ? references - first : 0;
        double change = (double)references - (before ? (double)before->references : 0);
        readings[view->rows.count] = (struct reading){key, references, first};
        APPEND(view->rows,
               (struct row){finding, key, view->readings ? change / (now - view->read_at) : 0,
                            seen > finding->growth ? seen : finding->growth});
    }
    free(view->readings);
    view->readings = readings;
    view->reading_count = view->rows.count;
    view->read_at = now;
    return true;
}

static void put_line(const char *style, const char *text, const char *ending)
{
    fputs(style, stdout);
    text_print_for_log(stdout, text);
    fputs(ending, stdout);
}

static void put_table(const struct view *view, size_t first, size_t count, bool is_screen)
{
    const char *ending = is_screen ? "\033[0m\033[K\n" : "\n";
    const struct report *report = &view->report;
    uint64_t live = 0;
    FOR_EACH(total, report->totals)
        live += total->live;
    put_line("",
             pool_format("refaudit top: %s, %s; %s; %s%s%s",
                         text_counted(report->processes.count, "process", "processes"),
                         is_running(view) ? "running" : "none running",
                         text_counted(live, "live handle", "live handles"),
                         text_counted(report->calls, "call", "calls"),
                         report->problems.count ? "; " : "",
                         report->problems.count ? report->problems.items[0] : ""),
             ending);
    put_line(is_screen ? "\033[1m" : "",
             "       live       bytes   per second  trend     type              site", ending);
    for (size_t i = first; i < view->rows.count && i < first + count; i++) {
        const struct row *row = &view->rows.items[i];
        const char *shape = sparkline(row->finding->timeline, 8);
        put_line(is_screen && row->key == view->selected ? "\033[7m" : "",
                 pool_format("%11s %11s %+12.0f  %-8s  %-17s %s%s%s",
                             text_number(row->finding->count),
                             row->finding->bytes ? text_bytes(row->finding->bytes) : "", row->rate,
                             shape ? shape : "", row->finding->type.name,
                             place_with_function(stack_site(row->finding->stack)),
                             place_via(row->finding->via),
                             row->finding->extra_references
                                 ? pool_format(" (%s references)",
                                               text_number(finding_amount(row->finding).references))
                                 : ""),
                 ending);
    }
    for (size_t i = 0; i < report->notes.count && (!is_screen || !i); i++)
        put_line("", pool_format("note: %s", report->notes.items[i]), ending);
}

static void sort_rows(struct view *view)
{
    if (view->rows.count)
        qsort_r(view->rows.items, view->rows.count, sizeof *view->rows.items, compare_rows,
                &view->order);
}

static void draw(struct view *view, int key)
{
    if (key == 'g' || key == 'l' || key == 'b' || key == 'r')
        view->order = key;
    sort_rows(view);
    size_t at = 0;
    for (size_t i = 0; i < view->rows.count; i++)
        at = view->rows.items[i].key == view->selected ? i : at;
    at += (size_t)(key == KEY_DOWN && at + 1 < view->rows.count);
    at -= (size_t)(key == KEY_UP && at > 0);
    const struct row *selected = view->rows.count ? &view->rows.items[at] : NULL;
    view->selected = selected ? selected->key : 0;

    unsigned rows = terminal_rows(), stack_rows = rows >= 2 * STACK_ROWS ? STACK_ROWS : 0;
    size_t room = rows > stack_rows + 5 ? rows - stack_rows - 5 : 1;
    fputs("\033[H", stdout);
    put_table(view, at < room ? 0 : at - room + 1, room, true);
    fputs("\033[K\n", stdout);
    const struct stack *stack = selected ? selected->finding->stack : NULL;
    for (size_t i = 0; stack && i < stack_rows && stack->site + i < stack->depth; i++)
        put_line("",
                 pool_format("  %s %s", i ? "called from" : pool_format("%s in", stack->call),
                             place_as_caller(stack->frames[stack->site + i])),
                 "\033[K\n");
    printf("\033[J\033[%u;1H\033[2mup, down: select   sort by g: growth  l: live  b: bytes  r: "
           "rate   q: "
           "quit\033[0m",
           rows);
    fflush(stdout);
}

static void watch_on_screen(struct view *view, double interval)
{
    terminal_enter();
    bool is_there = true;
    for (int key = KEY_NONE; key != KEY_QUIT && is_there;) {
        draw(view, key);
        double wait = view->read_at + interval - seconds_now();
        key = terminal_read_key(wait > 0 ? (int)(wait * 1000) + 1 : 0);
        bool was_running = is_running(view);
        if (seconds_now() >= view->read_at + interval)
            is_there = refresh(view) && (is_running(view) || !was_running);
    }
    terminal_leave();
    sort_rows(view);
    if (!is_there) {
        put_table(view, 0, STACK_ROWS, false);
        puts("refaudit: the program has ended");
    }
}

static void print_snapshots(struct view *view, double interval, uint64_t count)
{
    do {
        sort_rows(view);
        put_table(view, 0, SNAPSHOT_ROWS, false);
        putchar('\n');
    } while (fflush(stdout) == 0 && --count && is_running(view) &&
             usleep((useconds_t)(interval * 1e6)) == 0 && refresh(view));
}

int command_top(struct options *options)
{
    const char *operand = options->operands[0];
    if (!operand || options->operands[1])
        fail("top needs one process id or folder of ledgers");
    pipeline_prepare(options);
    text_list ledgers = {0};
    inputs_add(&ledgers, operand);
    bool is_path = access(operand, F_OK) == 0;
    const char *last = is_path ? NULL : ledgers.items[ledgers.count - 1];
    bool follows_children = !is_path && ledger_file_pid(last) != strtol(operand, NULL, 10) &&
                            inputs_add_descendants(&(text_list){0}, operand);
    struct view view = {.options = options,
                        .source = copy_text(is_path || follows_children ? operand : last),
                        .follows_children = follows_children};
    if (!refresh(&view) || (view.report.problems.count && !view.report.processes.count))
        fail("%s",
             view.report.problems.count ? view.report.problems.items[0] : "the program has ended");

    uint64_t interval_ms = options->values.number[OPTION_INTERVAL];
    bool is_counted = options->values.text[OPTION_SNAPSHOTS];
    uint64_t snapshots = is_counted ? options->values.number[OPTION_SNAPSHOTS] : UINT64_MAX;
    if (isatty(STDOUT_FILENO) && !is_counted && !text_equal(getenv("TERM"), "dumb"))
        watch_on_screen(&view, (double)interval_ms / 1000);
    else
        print_snapshots(&view, (double)interval_ms / 1000, snapshots);
    free(view.source);
    free(view.readings);
    return 0;
}
