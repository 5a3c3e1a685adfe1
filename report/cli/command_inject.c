/*
 * `refaudit inject`: one normal run lists the stacks whose calls can be made to fail. The command
 * is then run again for each of those calls, and that call is made to fail.
 */
#include "base/clock.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/pipeline.h"
#include "common/fail_at.h"
#include "diagnose/inject/consequences.h"
#include "launch/jobs.h"
#include "launch/launch.h"
#include "launch/unchecked.h"
#include "model/apis.h"
#include "model/places.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NORMAL_RUNS_ALLOWED = 10,
    MORE_MS_ALLOWED = 5000,
    OUTPUT_SHOWN = 300,
};

/*
 * Recorded stacks that have the same functions and lines, as those of a macro or an unrolled loop
 * do. They are tried together.
 */
struct site {
    const struct attempt *first;
    /* The recorder's hashes of those stacks, with commas between them and no final NUL. */
    LIST(char) identities;
    /* `stacks` and `calls` are counted only in the process of `first`. */
    uint64_t stacks;
    uint64_t calls;
};

struct candidate {
    const struct site *site;
    size_t number;
    const char *occurrence; /* "/N" for the Nth call, or ""; it ends the value of --fail-at */
    struct failure failure;
    const struct consequences *consequences; /* NULL until its run has ended */
};

struct campaign {
    const struct options *options;
    struct judge judge;
    LIST(struct candidate *) candidates;
    stack_list stacks; /* one for each site that has candidates */
    int stop_signal;
};

static bool is_chosen(const struct options *options, const struct stack *stack)
{
    bool matches = !options->only.count;
    for (size_t i = 0; i < options->only.count; i++) {
        const char *pattern = options->only.items[i];
        matches |= text_matches(pattern, stack->call);
        for (size_t k = 0; k < stack->depth; k++) {
            const struct frame *frame = stack->frames[k];
            matches |= text_matches(pattern, frame->function) ||
                       text_matches(pattern, frame->file) ||
                       text_matches(pattern, place_location(frame)) ||
                       text_matches(pattern, frame->module);
        }
    }
    return matches && (stack->is_users || !options->values.text[OPTION_ONLY_OWN]);
}

/*
 * Adds a candidate, which is one call to fail in one run, for each call to try at this site. In a
 * loop the second call is chosen, so that the first pass has made handles that could leak.
 */
static void add_candidates(struct campaign *campaign, const struct site *site)
{
    APPEND(campaign->stacks, site->first->stack);
    uint64_t asked = campaign->options->values.number[OPTION_FIRST];
    uint64_t first = !asked && site->stacks == 1 && site->calls > 1 ? 2 : 1;
    uint64_t last = first - 1 + site->stacks * (asked ? asked : 1);
    for (uint64_t n = first; n <= last && n <= site->calls; n++) {
        struct candidate *candidate = pool_allocate(1, sizeof *candidate);
        *candidate = (struct candidate){.site = site,
                                        .number = campaign->candidates.count,
                                        .occurrence = n > 1 ? pool_format("/%" PRIu64, n) : ""};
        APPEND(campaign->candidates, candidate);
    }
}

static void add_identity(struct site *site, uint64_t identity)
{
    for (const char *c = pool_format("%s%" PRIx64, site->identities.count ? "," : "", identity); *c;
         c++)
        APPEND(site->identities, *c);
}

static void list_candidates(struct campaign *campaign, struct report *result)
{
    struct map_entry *by_key = NULL;
    LIST(struct site *) sites = {0};
    FOR_EACH(attempt, campaign->judge.normal.report->attempts) {
        /*
         * Skip the calls that a runtime makes to a lower API, or for its own set-up. The program is
         * not responsible for how the runtime copes with their failure.
         */
        if (attempt->stack->upper_key || attempt->stack->is_runtimes_own_call)
            continue;
        struct site *site =
            map_value(&by_key, attempt->stack->key, hash_text(0, attempt->function), sizeof *site);
        if (!site->first) {
            site->first = attempt;
            APPEND(sites, site);
        }
        if (attempt->process != site->first->process)
            continue;
        site->stacks++;
        site->calls += attempt->record.calls;
        add_identity(site, attempt->record.identity);
    }
    FOR_EACH(site, sites) {
        if (is_chosen(campaign->options, (*site)->first->stack))
            add_candidates(campaign, *site);
        else
            result->injection.left_out++;
    }
}

static void describe_failure(struct candidate *candidate, const struct campaign *campaign)
{
    const struct options *options = campaign->options;
    const struct attempt *attempt = candidate->site->first;
    const char *fail_at =
        pool_format("%s@%s%s", attempt->function, attempt->place, candidate->occurrence);
    const char *command = pool_format("refaudit run --fail-at %s", fail_at);
    /*
     * The command keeps these options, since they change which stacks are recorded, or which
     * handles can be told apart.
     */
    static const enum option_id kept[] = {OPTION_DEPTH, OPTION_UNWINDER, OPTION_QUARANTINE};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (options->values.text[kept[i]])
            command = pool_format("%s --%s %s", command, option_info(kept[i])->name,
                                  options->values.text[kept[i]]);
    for (size_t i = 0; i < options->debug_dirs.count; i++)
        command =
            text_joined(command, " --debug-dir ", text_for_shell(options->debug_dirs.items[i]));
    for (char **word = options->operands; *word; word++)
        command =
            text_joined(command, word == options->operands ? " -- " : " ", text_for_shell(*word));
    candidate->failure =
        (struct failure){attempt->stack, apis_fact(API_FAILS, NULL, attempt->function), fail_at,
                         command,        place_among(attempt->stack, campaign->stacks), NULL};
}

static const char *recorder_fail_at(const struct candidate *candidate)
{
    const struct site *site = candidate->site;
    return pool_format("%s#%.*s%s", site->first->function, (int)site->identities.count,
                       site->identities.items, candidate->occurrence);
}

/* The job's subject is its candidate, or NULL for the normal run. */
static int start(struct job *job, const struct options *options, const char *name)
{
    const char *folder = options->values.text[OPTION_LEDGER_DIR];
    run_open(&job->run, folder ? pool_format("%s/%s", folder, name) : NULL);
    /*
     * The recorder's options name every stack of the site. They are too long to keep for each run,
     * so they go in a temporary pool.
     */
    struct pool passing = {0}, *lasting = pool_use(&passing);
    struct options own = *options;
    own.values.text[OPTION_FAIL_AT] = job->subject ? recorder_fail_at(job->subject) : FAIL_AT_LIST;
    int refusal = jobs_start(job, options->operands, options_for_recorder(own, job->run.folder));
    pool_release();
    pool_use(lasting);
    if (refusal)
        run_remove_folders(&job->run, false);
    return refusal;
}

static struct report *read_run(struct job *job, const struct options *options)
{
    struct report *report = pool_allocate(1, sizeof *report);
    report->hides_progress = true;
    pipeline_read(report, options, run_ledgers(&job->run, job->killing));
    run_note_gaps(&job->run, report, options);
    return report;
}

static const char *last_output(const struct job *job)
{
    char text[OUTPUT_SHOWN + 1] = "";
    FILE *file = fopen(pool_format("%s/" JOB_OUTPUT, job->run.folder), "re");
    if (!file)
        return "";
    if (fseek(file, -OUTPUT_SHOWN, SEEK_END) != 0)
        rewind(file);
    for (size_t size = fread(text, 1, OUTPUT_SHOWN, file); size && text[size - 1] == '\n';)
        text[--size] = '\0';
    fclose(file);
    const char *line = strrchr(text, '\n');
    return *text ? pool_format("; its last line was: %s", line ? line + 1 : text) : "";
}

static void take_over(struct report *result, const struct report *normal, const struct job *job)
{
    *result = *normal;
    result->hides_progress = false;
    result->findings.count = 0;
    result->findings.items = NULL;
    result->findings_by_key = NULL;
    result->injection.has_run = true;
    size_t own_errors = 0;
    FOR_EACH(finding, normal->findings)
        own_errors += finding_severity(*finding) == SEVERITY_ERROR;
    if (own_errors)
        report_note(result, pool_format("%s left out that the command has when nothing fails; "
                                        "refaudit run shows them",
                                        text_counted(own_errors, "error is", "errors are")));
    struct stat input;
    int unread = 0;
    if (fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode) &&
        ioctl(STDIN_FILENO, FIONREAD, &unread) == 0 && unread)
        report_note(result, "a pipe cannot be read once for each run, so the command got no "
                            "input; give it a file with <");
    if (!job->outcome.timed_out_ms)
        unchecked_note_names(result,
                             "outlived the command, and so ended with their later calls untried",
                             job->survivors);
    if (job->outcome.timed_out_ms)
        report_problem(result, "the normal run did not end within --timeout, so nothing was tried");
    else if (job->outcome.status)
        report_note(result, pool_format("the normal run ended with status %d%s",
                                        job->outcome.status, last_output(job)));
}

/* Returns 0, or the exit status to give if the command cannot be started. */
static int run_normally(struct campaign *campaign, struct report *result)
{
    const struct options *options = campaign->options;
    struct job job = {.limit_ms = 1000 * options->values.number[OPTION_TIMEOUT]};
    int refusal = start(&job, options, "normal");
    if (refusal)
        return refusal;
    while (job.pid)
        jobs_wait(&job, 1, &campaign->stop_signal);
    campaign->judge.normal = (struct trial){read_run(&job, options), job.outcome};
    take_over(result, campaign->judge.normal.report, &job);
    unchecked_explain_silence(result, &job.run.log, *options->operands);
    run_remove_folders(&job.run, false);
    return 0;
}

static void start_candidate(const struct campaign *campaign, struct job *job, size_t index)
{
    job->subject = campaign->candidates.items[index];
    uint64_t asked_ms = 1000 * campaign->options->values.number[OPTION_TIMEOUT];
    job->limit_ms = asked_ms ? asked_ms
                             : NORMAL_RUNS_ALLOWED * campaign->judge.normal.outcome.duration_ms +
                                   MORE_MS_ALLOWED;
    int refusal = start(job, campaign->options, pool_format("%zu", index + 1));
    if (refusal)
        exit(refusal);
}

/* Each run's report is as large as the normal run's, so only what the failure caused is kept. */
static void judge_candidate(struct campaign *campaign, struct job *job)
{
    struct candidate *candidate = job->subject;
    describe_failure(candidate, campaign);
    struct pool own = {0};
    campaign->judge.lasting = pool_use(&own);
    struct trial trial = {read_run(job, campaign->options), job->outcome};
    candidate->consequences =
        consequences_judge(&campaign->judge, trial, &candidate->failure, candidate->number);
    pool_release();
    pool_use(campaign->judge.lasting);
}

static void run_candidates(struct campaign *campaign)
{
    size_t width = campaign->options->values.number[OPTION_JOBS],
           count = campaign->candidates.count, started = 0, done = 0;
    struct job *jobs = pool_allocate(width, sizeof *jobs);
    uint64_t began_ms = clock_ms(CLOCK_MONOTONIC);
    for (; started < width && started < count; started++)
        start_candidate(campaign, &jobs[started], started);
    while (done < count && !campaign->stop_signal) {
        progress_show_runs(done, count, clock_ms(CLOCK_MONOTONIC) - began_ms);
        struct job *free_job = jobs_wait(jobs, width, &campaign->stop_signal);
        if (!free_job)
            continue;
        /* Start the next run first, so that it runs while this run's ledgers are read. */
        struct job ended = *free_job;
        free_job->subject = NULL;
        if (started < count)
            start_candidate(campaign, free_job, started++);
        judge_candidate(campaign, &ended);
        run_remove_folders(&ended.run, false);
        done++;
    }
    progress_show_runs(count, count, 0);
    for (struct job *job = jobs; job < jobs + width; job++)
        if (job->subject)
            run_remove_folders(&job->run, false);
}

int command_inject(struct options *options)
{
    if (!*options->operands)
        fail("inject needs a command: refaudit inject [OPTIONS] -- COMMAND...");
    pipeline_prepare(options);
    launch_hold_signals();
    struct campaign campaign = {.options = options};
    struct report result = {0};
    int refusal = run_normally(&campaign, &result);
    if (refusal)
        return refusal;
    if (!campaign.stop_signal && !campaign.judge.normal.outcome.timed_out_ms) {
        list_candidates(&campaign, &result);
        run_candidates(&campaign);
    }
    launch_allow_interruption("");
    FOR_EACH(candidate, campaign.candidates)
        if ((*candidate)->consequences)
            consequences_add(&result, (*candidate)->consequences);
    if (campaign.stop_signal)
        report_problem(&result, "interrupted before every failure had been tried");
    else if (result.calls && !result.injection.tried && !campaign.judge.normal.outcome.timed_out_ms)
        report_problem(&result, result.injection.left_out && !campaign.candidates.count
                                    ? "--only and --only-own leave no call to fail"
                                    : "no call could be made to fail");
    struct outcome normal = campaign.judge.normal.outcome;
    result.command_status = normal.timed_out_ms ? 0 : normal.status;
    int verdict_status = pipeline_finish(&result, options, stderr);
    if (campaign.stop_signal)
        return STATUS_SIGNAL_BASE + campaign.stop_signal;
    return normal.status && !normal.timed_out_ms ? normal.status : verdict_status;
}
