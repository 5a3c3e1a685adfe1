#include "cli/pipeline.h"

#include "base/progress.h"
#include "base/text.h"
#include "cli/outputs.h"
#include "diagnose/amounts/growth.h"
#include "diagnose/attempts.h"
#include "diagnose/diagnose.h"
#include "gate/gate.h"
#include "model/apis.h"
#include "model/places.h"
#include "read/inputs.h"
#include "render/formats.h"
#include "symbols/makers.h"
#include "symbols/symbols.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static struct allowances allowances;

static void check_folder(const char *option, const char *path)
{
    struct stat status;
    if (path && stat(path, &status) != 0)
        fail("--%s %s: %s", option, path, strerror(errno));
    if (path && !S_ISDIR(status.st_mode))
        fail("--%s %s: %s", option, path, strerror(ENOTDIR));
}

/*
 * An output that names no format is text. With --gen-suppressions, the first such output gets the
 * suppression rules instead, unless an earlier output has them.
 */
static const struct format *format_of(const struct options *options, size_t index)
{
    bool needs_rules = options->values.text[OPTION_GEN_SUPPRESSIONS];
    for (size_t i = 0; i < index; i++)
        needs_rules &=
            options->outputs[i].format && !text_equal(options->outputs[i].format, "suppressions");
    const char *name = options->outputs[index].format;
    return format_named(name ? name : needs_rules ? "suppressions" : "text");
}

static bool holds_rules(const struct options *options, const char *path)
{
    for (size_t i = 0; i < options->suppression_files.count; i++)
        if (output_is_file(path, options->suppression_files.items[i]))
            return true;
    return false;
}

static void check_output(const struct options *options, size_t index)
{
    const char *path = options->outputs[index].path;
    const struct format *format = format_of(options, index), *meant = format_meant_by(path, format);
    output_check(path);
    if (holds_rules(options, path) && (format->render != render_rules || output_is_utf16(path)))
        fail("%s holds the rules of --suppressions, and this output would destroy them", path);
    if (meant != format)
        complain("%s gets %s, though its name says %s; put --format %s just before its --output",
                 path, format->name, meant->name, meant->name);
}

/*
 * Reads the suppressions and the baseline. They get a pool of their own, since `top` empties the
 * usual pool at each refresh.
 */
static void read_allowances(const struct options *options)
{
    static struct pool pool;
    struct pool *usual = pool_use(&pool);
    pool_release();
    allowances = gate_read_allowances(options);
    pool_use(usual);
}

void pipeline_prepare(const struct options *options)
{
    check_folder("sysroot", options->values.text[OPTION_SYSROOT]);
    for (size_t i = 0; i < options->debug_dirs.count; i++)
        check_folder("debug-dir", options->debug_dirs.items[i]);
    symbols_set_search(options->values.text[OPTION_SYSROOT], options->debug_dirs.items,
                       options->debug_dirs.count);
    makers_set_own(options->own_modules.items, options->own_modules.count);
    for (size_t i = 0; i < options->output_count; i++)
        check_output(options, i);
    output_check(options->values.text[OPTION_TRACE]);
    check_folder("source-root", options->values.text[OPTION_SOURCE_ROOT]);
    read_allowances(options);
}

static bool can_be_read_again(const char *path)
{
    struct stat status;
    return !path || (stat(path, &status) == 0 && S_ISREG(status.st_mode));
}

void pipeline_reread_allowances(const struct options *options)
{
    bool can_all = can_be_read_again(options->values.text[OPTION_BASELINE]);
    for (size_t i = 0; i < options->suppression_files.count; i++)
        can_all &= can_be_read_again(options->suppression_files.items[i]);
    if (can_all)
        read_allowances(options);
}

void pipeline_read(struct report *report, const struct options *options, text_list ledgers)
{
    struct map_entry *files_read = NULL;
    progress_begin(report->hides_progress ? 0 : ledgers.count);
    FOR_EACH(path, ledgers) {
        progress_reach((size_t)(path - ledgers.items));
        /* A ledger that is named twice, directly and through its folder, counts once. */
        struct stat status;
        if (stat(*path, &status) == 0 && !map_add(&files_read, status.st_dev, status.st_ino))
            continue;
        struct ledger_file file;
        const char *mistake = ledger_file_read(&file, *path);
        report->has_unreadable_ledger |= mistake != NULL;
        if (mistake)
            APPEND(report->problems, inputs_explain(*path, mistake));
        else
            diagnose(report, &file, options);
        ledger_file_free(&file);
    }
    growth_measure(report, options);
    progress_end();
}

void pipeline_note_failure(struct report *report, const struct options *options)
{
    const char *fail_at = options->values.text[OPTION_FAIL_AT];
    const struct attempt *failed = attempts_failed(report);
    if (failed)
        report_note(report, pool_format("%s at %s was made to fail with %s", failed->stack->call,
                                        place_with_function(stack_site(failed->stack)),
                                        apis_fact(API_FAILS, NULL, failed->function)));
    else if (fail_at)
        report_problem(report, pool_format("--fail-at %s was never reached", fail_at));
}

static bool write_outputs(const struct report *report, const struct options *options,
                          FILE *standard)
{
    bool written = true, is_shown = false,
         needs_rules = options->values.text[OPTION_GEN_SUPPRESSIONS];
    for (size_t i = 0; i < options->output_count || i == 0; i++) {
        const struct output *output = &options->outputs[i];
        const struct format *format = format_of(options, i);
        needs_rules &= format->render != render_rules;
        FILE *out = holds_rules(options, output->path)
                        ? output_append(output->path)
                        : output_open(output->path, standard, report);
        if (out)
            format->render(out, report, options);
        written &= output_close(out, output->path);
        is_shown |= !output->path;
    }
    if (needs_rules)
        render_rules(stdout, report, options);
    /* If every output went to a file, stderr must still say why the status is 23 or 125. */
    if (!is_shown && (report->gate_failed || report->problems.count))
        render_summary(stderr, report);
    return written;
}

void pipeline_judge(struct report *report, const struct options *options)
{
    gate_judge(report, options, &allowances);
}

int pipeline_finish(struct report *report, const struct options *options, FILE *standard)
{
    pipeline_judge(report, options);
    return pipeline_write(report, options, standard);
}

int pipeline_write(struct report *report, const struct options *options, FILE *standard)
{
    bool written = write_outputs(report, options, standard);
    const char *trace_path = options->values.text[OPTION_TRACE];
    if (trace_path) {
        FILE *out = output_open(trace_path, standard, report);
        if (out)
            render_trace(out, report, options);
        written &= output_close(out, trace_path);
    }
    if (!written || report->verdict == VERDICT_INCOMPLETE)
        return STATUS_OWN_FAILURE;
    return report->gate_failed ? (int)options->values.number[OPTION_EXIT_CODE] : 0;
}
