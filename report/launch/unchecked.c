#include "launch/unchecked.h"

#include "base/clock.h"
#include "base/text.h"
#include "common/option_table.h"
#include "launch/program_file.h"

#include <string.h>

enum {
    NAMES_SHOWN = 5
};

void unchecked_note_names(struct report *report, const char *fact, text_list names)
{
    for (size_t i = 0; i < names.count && i < NAMES_SHOWN; i++)
        fact = pool_format("%s%s %s", fact, i ? "," : ":", names.items[i]);
    if (names.count > NAMES_SHOWN)
        fact = pool_format("%s and %zu more", fact, names.count - NAMES_SHOWN);
    if (names.count)
        report_note(report, fact);
}

struct survey {
    struct report *report;
    const struct options *options;
    struct inquiry inquiry;
    struct map_entry *seen;
    struct map_entry *processes; /* by pid; the last process that had each */
    /* Commands that were started without the recorder's variables, and raise no problem. */
    text_list harmless;
};

static const char DROPPED[] = "started without LD_PRELOAD or " RUN_VARIABLE;

static void add_harmless(struct survey *survey, const char *name)
{
    if (map_add(&survey->seen, hash_text(0, name), 0))
        APPEND(survey->harmless, name);
}

/* A process that could not write to the log may still have left a ledger. */
static bool was_recorded(struct survey *survey, const struct run_entry *gap)
{
    const struct process *process = *map_slot(&survey->processes, (uint64_t)gap->pid, 0);
    if (!process || process->started_unix_ms < gap->unix_ns / NS_PER_MS)
        return false;
    if (gap->event != RUN_OVERSHADOWED)
        return process->started_unix_ms > gap->unix_ns / NS_PER_MS;
    FOR_EACH(total, process->totals)
        if (text_equal(total->api, gap->fields[RUN_LOG_FOLDER]))
            return true;
    return false;
}

static bool is_allowed(const struct options *options, const struct run_entry *gap)
{
    const char *file = gap->fields[RUN_LOG_FILE];
    const char *line = pool_format("%s%s", file, gap->fields[RUN_LOG_ARGUMENTS]);
    for (size_t i = 0; i < options->allowed_unchecked.count; i++)
        if (text_matches(options->allowed_unchecked.items[i], line) ||
            text_matches(options->allowed_unchecked.items[i], file))
            return true;
    return false;
}

/* Why the command was not checked, or NULL if it never ran. */
static const char *cause_of(const struct run_entry *gap, struct obstacle obstacle)
{
    switch (gap->event) {
    case RUN_START_WITHOUT_VARIABLES:
        return pool_format("was %s", DROPPED);
    case RUN_START_WITHOUT_LIBRARY:
        return "was started where it cannot read refaudit's library, in a sandbox or as another "
               "user";
    case RUN_START_WITHOUT_FOLDER:
        return "was started where it cannot write to the ledgers' folder, in a sandbox or as "
               "another user";
    case RUN_OVERSHADOWED:
        return pool_format("sends its calls to %s, which comes before refaudit in LD_PRELOAD (put "
                           "refaudit run last before the program)",
                           text_base_name(gap->fields[RUN_LOG_ARGUMENTS]));
    case RUN_START_CUT_SHORT:
        /* The dynamic linker could not load it, or it was killed while it was being loaded. */
        return obstacle.text;
    default:
        return obstacle.text ? obstacle.text
                             : "was started, but refaudit's library never ran in it";
    }
}

static void judge(struct survey *survey, const struct run_entry *gap)
{
    struct report *report = survey->report;
    const char *path = gap->fields[RUN_LOG_FILE], *name = text_base_name(path),
               *folder = gap->fields[RUN_LOG_FOLDER], *arguments = gap->fields[RUN_LOG_ARGUMENTS];
    path = *path == '/' ? path : pool_format("%s/%s", folder, path);
    if (was_recorded(survey, gap) ||
        !map_add(&survey->seen, hash_text(hash_text(0, path), arguments), 1U + gap->event))
        return;
    struct obstacle obstacle = program_obstacle(path);
    const char *cause = cause_of(gap, obstacle);
    if (!cause)
        return;
    survey->inquiry.folders = (text_list){0};
    APPEND(survey->inquiry.folders, folder);
    bool is_plain = gap->event == RUN_START || gap->event == RUN_START_CUT_SHORT;
    bool hides_children =
        gap->event != RUN_OVERSHADOWED && !(is_plain && obstacle.passes_recorder_on);
    /*
     * If the run made no call at all, the verdict is nothing-seen. That does not claim a clean run,
     * so there is no need to look for evidence.
     */
    const char *evidence =
        report->calls && !is_allowed(survey->options, gap)
            ? program_gpu_evidence(&survey->inquiry, path, hides_children ? arguments : NULL)
            : NULL;
    if (evidence)
        report_problem(report, pool_format("%s %s; it could have used a GPU API, since %s. "
                                           "--allow-unchecked accepts that",
                                           name, cause, evidence));
    else if (gap->event == RUN_START_WITHOUT_VARIABLES)
        add_harmless(survey, name);
    else
        report_note(report, pool_format("not checked: %s %s", name, cause));
}

void unchecked_note_lack_of_ledger(struct report *report, int pid, const char *folder, int error)
{
    report_problem(report,
                   pool_format("process %d was not checked: %s in %s: %s", pid,
                               ledger_trouble_text(TROUBLE_CREATE), folder, strerror(error)));
}

/*
 * For each command that it did not see, an earlier release of refaudit left an empty file named
 * refaudit-RUN-COMMAND.unchecked.
 */
static const char *command_of_empty_file(const char *path)
{
    const char *dash = strchr(text_base_name(path) + strlen("refaudit-"), '-');
    char *name = pool_text(dash ? dash + 1 : RUN_LOG_SUFFIX);
    name[strlen(name) - strlen(RUN_LOG_SUFFIX)] = '\0';
    return *name ? name : "an unnamed command";
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void unchecked_note_commands(struct report *report, const struct options *options,
                             const struct run_log *log)
{
    struct survey survey = {.report = report, .options = options};
    FOR_EACH(process, report->processes)
        *map_slot(&survey.processes, (uint64_t)(*process)->pid, 0) = *process;
    FOR_EACH(gap, log->gaps) {
        if (gap->event == RUN_NO_LEDGER)
            unchecked_note_lack_of_ledger(report, gap->pid, gap->fields[RUN_LOG_FOLDER],
                                          (int)strtol(gap->fields[RUN_LOG_FILE], NULL, 10));
        else
            judge(&survey, gap);
    }
    FOR_EACH(path, log->empty_files)
        add_harmless(&survey, command_of_empty_file(*path));
    SORT(survey.harmless, compare_names);
    unchecked_note_names(report, pool_format("%s, and so not checked", DROPPED), survey.harmless);
    if (log->has_lost_entries)
        report_problem(report,
                       "more commands were started out of reach of the ledgers' folder than "
                       "could be noted, so some may have run unseen");
}

void unchecked_explain_silence(struct report *report, const struct run_log *log,
                               const char *command)
{
    const char *obstacle = program_obstacle(program_find(command, ".")).text, *evidence = NULL;
    if (obstacle)
        report_note(report, pool_format("%s %s", command, obstacle));
    if (report->calls || report->problems.count || report->notes.count)
        return;
    struct inquiry inquiry = {0};
    APPEND(inquiry.folders, ".");
    for (size_t i = 0; !evidence && i < log->programs.count; i++)
        evidence = program_gpu_evidence(&inquiry, log->programs.items[i], NULL);
    const char *const *listing = log->listing.fields;
    if (log->listing.pid && !text_equal(listing[RUN_LOG_ARGUMENTS], "0"))
        report_note(report, pool_format("%s failed with %s, so the program found no driver",
                                        listing[RUN_LOG_FILE], listing[RUN_LOG_ARGUMENTS]));
    else if (log->listing.pid)
        report_note(report, pool_format("the program called %s, but made no context",
                                        listing[RUN_LOG_FILE]));
    else if (!log->arrivals)
        report_note(report, pool_format("refaudit's library never ran in %s", command));
    else
        report_note(
            report,
            pool_format(
                "refaudit ran in %s, and %s", text_counted(log->arrivals, "process", "processes"),
                evidence ? pool_format("no handle was made or used, although %s", evidence)
                         : "found no supported GPU API in the programs or their libraries"));
}
