#include "cli/explain.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/pipeline.h"
#include "diagnose/explain/second_run.h"
#include "launch/jobs.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_RUNS_ALLOWED = 10,
    MORE_MS_ALLOWED = 5000 + 1000 * FOLLOW_SECONDS,
};

struct explain explain_prepare(struct options *options)
{
    if (!options->values.text[OPTION_EXPLAIN])
        return (struct explain){0};
    options->values.text[OPTION_FOLLOW] = FOLLOW_NUMBER_ALL;
    size_t count = 0;
    while (environ[count])
        count++;
    struct stat input;
    bool is_file = fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
    return (struct explain){
        second_run_new(),
        memcpy(pool_allocate(count + 1, sizeof *environ), environ, count * sizeof *environ),
        is_file ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1,
        clock_ms(CLOCK_MONOTONIC)};
}

static void offer_command(struct report *report, const struct options *options)
{
    const char *command = "refaudit run --explain";
    /* Keep the options that change what the program does, or which stacks are recorded. */
    static const enum option_id kept[] = {OPTION_DEPTH, OPTION_UNWINDER, OPTION_QUARANTINE,
                                          OPTION_FAIL_AT};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (options->values.text[kept[i]])
            command = pool_format("%s --%s %s", command, option_info(kept[i])->name,
                                  text_for_shell(options->values.text[kept[i]]));
    for (size_t i = 0; i < options->debug_dirs.count; i++)
        command =
            text_joined(command, " --debug-dir ", text_for_shell(options->debug_dirs.items[i]));
    for (char **word = options->operands; *word; word++)
        command =
            text_joined(command, word == options->operands ? " -- " : " ", text_for_shell(*word));
    FOR_EACH(finding, report->findings)
        if ((*finding)->kind == KIND_LEAK && (*finding)->blame.confidence == CONFIDENCE_UNSURE)
            (*finding)->blame.explain_command = command;
}

static void read_ledgers(struct second_run *second_run, struct job *job)
{
    text_list ledgers = run_ledgers(&job->run, job->killing);
    FOR_EACH(path, ledgers) {
        struct ledger_file file;
        if (!ledger_file_read(&file, *path))
            second_run_read(second_run, &file);
        ledger_file_free(&file);
    }
}

/* Returns why the run did not come to its end, or NULL. */
static const char *run_again(const struct explain *explain, struct options options,
                             const char *follow)
{
    /* Block signals, so that a request to stop ends the second run but not the report. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    environ = explain->environment;
    if (explain->input >= 0)
        dup2(explain->input, STDIN_FILENO);
    struct job job = {.limit_ms =
                          FIRST_RUNS_ALLOWED * (clock_ms(CLOCK_MONOTONIC) - explain->began_ms) +
                          MORE_MS_ALLOWED};
    run_open(&job.run, NULL);
    options.values.text[OPTION_FOLLOW] = follow;
    options.values.text[OPTION_TRACE] = NULL;
    int refusal = jobs_start(&job, options.operands, options_for_recorder(options, job.run.folder));
    int stop_signal = 0;
    while (job.pid)
        jobs_wait(&job, 1, &stop_signal);
    const char *trouble = refusal                    ? "could not be started"
                          : stop_signal              ? "was interrupted"
                          : job.outcome.timed_out_ms ? "took too long, and was ended"
                                                     : NULL;
    if (!trouble)
        read_ledgers(explain->second_run, &job);
    run_remove_folders(&job.run, false);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return trouble;
}

void explain_report(const struct explain *explain, struct report *report,
                    const struct options *options, text_list ledgers)
{
    if (!explain->second_run) {
        offer_command(report, options);
        return;
    }
    const char *follow = second_run_choose(explain->second_run);
    if (!follow)
        return;
    const char *trouble = run_again(explain, *options, follow);
    if (trouble) {
        report_note(report, pool_format("the second run %s, so it explains nothing", trouble));
        return;
    }
    struct report revised = {.second_run = explain->second_run,
                             .command_status = report->command_status};
    pipeline_read(&revised, options, ledgers);
    revised.problems = report->problems;
    pipeline_judge(&revised, options);
    revised.notes = report->notes;
    if (revised.verdict == report->verdict && revised.gate_failed == report->gate_failed)
        *report = revised;
    else
        report_note(report, "the second run blames a line that a suppression or the baseline "
                            "sets aside, so this is the first run's answer");
}
