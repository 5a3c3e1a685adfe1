/* `refaudit run`: starts a command under the recorder, and reports when it has ended. */
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/outputs.h"
#include "cli/pipeline.h"
#include "launch/launch.h"
#include "launch/run.h"
#include "launch/survivors.h"
#include "launch/unchecked.h"

static text_list output_paths(const struct options *options)
{
    text_list paths = {0};
    for (size_t i = 0; i < options->output_count; i++)
        if (options->outputs[i].path)
            APPEND(paths, options->outputs[i].path);
    if (options->values.text[OPTION_TRACE])
        APPEND(paths, options->values.text[OPTION_TRACE]);
    if (options->values.text[OPTION_GEN_SUPPRESSIONS])
        APPEND(paths, "-");
    FOR_EACH(path, paths)
        *path = text_equal(*path, "-") ? "/proc/self/fd/1" : *path;
    return paths;
}

/*
 * Ledgers that were deleted during the run come last in the list, as /proc/self/fd paths without
 * the suffix. So only the first path needs a look.
 */
static bool has_any_on_disk(text_list ledgers)
{
    return ledgers.count && text_ends_with(ledgers.items[0], LEDGER_SUFFIX);
}

int command_run(struct options *options)
{
    if (!*options->operands)
        fail("run needs a command: refaudit run [OPTIONS] -- COMMAND...");
    pipeline_prepare(options);
    launch_hold_signals();

    struct explain explain = explain_prepare(options);
    struct run run;
    run_open(&run, options->values.text[OPTION_LEDGER_DIR]);
    run_set_environment(&run, options_for_recorder(*options, run.folder));

    bool started;
    struct ledger_killing killing = {0};
    struct watch *watch = run_watch(&run);
    int status =
        launch_command(options->operands, output_paths(options), watch, &started, &killing);
    if (!started) {
        run_remove_folders(&run, false);
        return status;
    }

    static char whole_report[1 << 16];
    setvbuf(stderr, whole_report, _IOFBF, sizeof whole_report);
    struct report report = {.second_run = explain.second_run, .command_status = status};
    run.command_status = status;
    text_list ledgers = run_watched_ledgers(&run, killing, watch, &report);
    run_remove_folders(&run, true);
    if (has_any_on_disk(ledgers))
        launch_allow_interruption(
            pool_format("; the ledgers are kept: refaudit report %s", run.folder));
    pipeline_read(&report, options, ledgers);
    run_await_arrivals(&run);
    survivors_note(&report, run.id);
    text_list later = run_later_ledgers(&run, ledgers);
    if (later.count)
        pipeline_read(&report, options, later);
    FOR_EACH(path, later)
        APPEND(ledgers, *path);
    run_note_gaps(&run, &report, options);
    pipeline_note_failure(&report, options);
    unchecked_explain_silence(&report, &run.log, *options->operands);
    bool keeps_ledgers =
        run.is_temporary && has_any_on_disk(ledgers) &&
        (report.has_unreadable_ledger || report_count_ends(&report, END_EXIT) < ledgers.count);
    if (keeps_ledgers)
        report_note(&report, pool_format("the ledgers are kept: refaudit report %s", run.folder));

    pipeline_judge(&report, options);
    explain_report(&explain, &report, options, ledgers);
    int verdict_status = pipeline_write(&report, options, stderr);
    if (outputs_lost(&report) && has_any_on_disk(ledgers)) {
        complain("the ledgers are kept in %s", run.folder);
        keeps_ledgers = true;
    }
    run_remove_folders(&run, keeps_ledgers);
    return status ? status : verdict_status;
}
