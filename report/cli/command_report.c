/*
 * `refaudit report`, and the reports that a recorder asks for: at exit, at a checkpoint, and to
 * learn whether a call is the one that --fail-at names.
 */
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/pipeline.h"
#include "common/fail_at.h"
#include "diagnose/attempts.h"
#include "launch/holder_requests.h"
#include "launch/launch.h"
#include "launch/unchecked.h"
#include "read/inputs.h"
#include "render/formats.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

int command_report(struct options *options)
{
    if (!*options->operands)
        fail("report needs a ledger, a folder or a process id");
    pipeline_prepare(options);
    text_list ledgers = {0};
    for (char **operand = options->operands; *operand; operand++)
        inputs_add(&ledgers, *operand);

    struct report report = {0};
    if (options->values.text[OPTION_HOLDERS])
        holder_requests_make(&report, ledgers);
    pipeline_read(&report, options, ledgers);
    if (!report.processes.count && report.problems.count == 1 && !options->output_count)
        fail("%s", report.problems.items[0]);
    for (char **operand = options->operands; *operand; operand++) {
        struct run_log log = run_log_read(*operand, "refaudit-", (struct ledger_killing){0});
        unchecked_note_commands(&report, options, &log);
    }
    if (!ledgers.count)
        report_note(&report, pool_format("%s holds no ledger; only a process that makes a GPU "
                                         "call writes one",
                                         *options->operands));
    return pipeline_finish(&report, options, stdout);
}

static const char *ledger_to_mention;

static void mention_kept_ledger(void)
{
    if (ledger_to_mention)
        complain("the ledger is kept: refaudit report %s", ledger_to_mention);
}

static int report_since(struct options *options, const char *ledger, const char *checkpoint)
{
    options->is_mid_run = option_number(checkpoint, 0, UINT32_MAX, &options->checkpoint);
    options->failing_kinds = 1U << KIND_LEAK;
    options->values.text[OPTION_BASELINE] = options->values.text[OPTION_TRACE] = NULL;
    pipeline_prepare(options);
    struct report report = {0};
    pipeline_read(&report, options, (text_list){&ledger, 1});
    pipeline_judge(&report, options);
    report.unused_rules.count = 0;
    bool has_failed = report.gate_failed || report.problems.count;
    if (has_failed)
        render_text(stderr, &report, options);
    return has_failed;
}

/* Returns 0 if the recorder is to fail calls from the stack that it has just met. */
static int answer_about_failure(struct options *options, const char *ledger)
{
    const char *fail_at = options->values.text[OPTION_FAIL_AT];
    struct report report = {.hides_progress = true};
    options->is_mid_run = true;
    options->checkpoint = UINT64_MAX;
    options->values.text[OPTION_BASELINE] = options->values.text[OPTION_TRACE] = NULL;
    pipeline_prepare(options);
    pipeline_read(&report, options, (text_list){&ledger, 1});
    return !report.attempts.count ||
           !attempts_is_meant(&report.attempts.items[report.attempts.count - 1], fail_at);
}

int command_exit_report(char **arguments)
{
    static struct options options;
    static char whole_lines[BUFSIZ];
    setvbuf(stderr, whole_lines, _IOFBF, sizeof whole_lines);
    const char *ledger = arguments[0], *checkpoint = arguments[3];
    ledger_to_mention = *checkpoint ? NULL : ledger;
    atexit(mention_kept_ledger);
    launch_allow_interruption(
        *checkpoint ? "" : pool_format("; the ledger is kept: refaudit report %s", ledger));
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (chdir(arguments[2]) != 0)
        fail("%s, where the program started, is gone", arguments[2]);
    options = options_defaults(FOR_RUN);
    options_read_text(&options, arguments[1]);
    if (text_equal(checkpoint, FAIL_AT_QUESTION))
        return answer_about_failure(&options, ledger);
    if (*checkpoint)
        return report_since(&options, ledger, checkpoint);
    pipeline_prepare(&options);

    struct report report = {0};
    pipeline_read(&report, &options, (text_list){&ledger, 1});
    pipeline_note_failure(&report, &options);
    int status = pipeline_finish(&report, &options, stderr);
    if (!outputs_lost(&report) && !report.has_unreadable_ledger) {
        ledger_to_mention = NULL;
        if (!options.values.text[OPTION_LEDGER_DIR])
            unlink(ledger);
    }
    return status;
}
