#include "launch/unchecked.h"

#include "base/text.h"
#include "common/ledger_format.h"
#include "common/option_table.h"
#include "launch/program_file.h"
#include "read/inputs.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    NAMES_SHOWN = 5,
    /* Helpers such as Python's resource tracker end a moment after their parent. */
    GRACE_STEPS = 10,
    GRACE_STEP_NS = 20000000,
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

enum start_field {
    START_RECORDER,
    START_PID,
    START_TIME,
    START_FOLDER,
    START_FILE,
    START_ARGUMENTS,
    START_FIELDS,
};

struct survey {
    struct report *report;
    const struct options *options;
    struct inquiry inquiry;
    struct map_entry *seen;
    text_list harmless; /* of those whose environment lacked the recorder */
};

static const char DROPPED[] = "started without LD_PRELOAD or " RUN_VARIABLE;

static void add_harmless(struct survey *survey, const char *name)
{
    if (map_add(&survey->seen, hash_text(0, name), 0))
        APPEND(survey->harmless, name);
}

/* A static launcher, such as valgrind's, may load the program into its own process. */
static bool was_recorded(const struct report *report, char *const *start)
{
    FOR_EACH(process, report->processes)
        if ((*process)->pid == strtol(start[START_PID], NULL, 10) &&
            (*process)->started_unix_ms > strtoull(start[START_TIME], NULL, 10))
            return true;
    return false;
}

static bool is_allowed(const struct options *options, char *const *start)
{
    const char *line = pool_format("%s%s", start[START_FILE], start[START_ARGUMENTS]);
    for (size_t i = 0; i < options->allowed_unchecked.count; i++)
        if (text_matches(options->allowed_unchecked.items[i], line) ||
            text_matches(options->allowed_unchecked.items[i], start[START_FILE]))
            return true;
    return false;
}

static void judge_start(struct survey *survey, char *const *start)
{
    struct report *report = survey->report;
    const char *name = text_base_name(start[START_FILE]), *path = start[START_FILE];
    path = *path == '/' ? path : pool_format("%s/%s", start[START_FOLDER], path);
    bool has_dropped = text_equal(start[START_RECORDER], "dropped");
    if (was_recorded(report, start) ||
        !map_add(&survey->seen, hash_text(hash_text(0, path), start[START_ARGUMENTS]),
                 1U + has_dropped))
        return;
    const char *cause = has_dropped ? pool_format("was %s", DROPPED) : program_obstacle(path);
    if (!cause && access(path, F_OK) != 0)
        cause = "was static, setuid or 32-bit";
    if (!cause)
        return;
    survey->inquiry.folders = (text_list){0};
    APPEND(survey->inquiry.folders, start[START_FOLDER]);
    /* A static program passes the recorder on to what it starts; a setuid one does not. */
    bool hides_children = has_dropped || strstr(cause, "setuid");
    /* Without any call the verdict is nothing-seen, which promises nothing. */
    const char *evidence =
        report->calls && !is_allowed(survey->options, start)
            ? program_gpu_evidence(&survey->inquiry, path,
                                   hides_children ? start[START_ARGUMENTS] : NULL)
            : NULL;
    if (evidence)
        report_problem(report, pool_format("%s %s; it could have used a GPU API, since %s. "
                                           "--allow-unchecked accepts that",
                                           name, cause, evidence));
    else if (has_dropped)
        add_harmless(survey, name);
    else
        report_note(report, pool_format("not checked: %s %s", name, cause));
}

/* Returns whether the marker had any start in it. */
static bool judge_starts(struct survey *survey, const char *marker)
{
    FILE *file = fopen(marker, "re");
    char *start[START_FIELDS], *field = NULL;
    size_t size = 0, count = 0;
    while (file && getdelim(&field, &size, '\0', file) > 0) {
        start[count % START_FIELDS] = pool_text(field);
        if (++count % START_FIELDS == 0)
            judge_start(survey, start);
    }
    free(field);
    if (file)
        fclose(file);
    return count >= START_FIELDS;
}

void unchecked_note_commands(struct report *report, const struct options *options,
                             const char *folder, const char *prefix)
{
    struct survey survey = {.report = report, .options = options};
    text_list markers = {0};
    inputs_add_files(&markers, folder, prefix, UNCHECKED_SUFFIX);
    FOR_EACH(marker, markers) {
        if (judge_starts(&survey, *marker))
            continue;
        const char *dash = strchr(text_base_name(*marker) + strlen("refaudit-"), '-');
        char *name = pool_text(dash ? dash + 1 : UNCHECKED_SUFFIX);
        name[strlen(name) - strlen(UNCHECKED_SUFFIX)] = '\0';
        add_harmless(&survey, *name ? name : "an unnamed command");
    }
    unchecked_note_names(report, pool_format("%s, and so not checked", DROPPED), survey.harmless);
}

struct task {
    int pid;
    char name[32];
    uint64_t started;
};

static bool read_task(struct task *task)
{
    char line[1024];
    FILE *file = fopen(pool_format("/proc/%d/stat", task->pid), "re");
    if (!file)
        return false;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    /* The name stands in brackets, and may hold any character. The start is the 20th field after.
     */
    const char *open = strchr(line, '('), *field = strrchr(line, ')');
    if (!open || !field)
        return false;
    snprintf(task->name, sizeof task->name, "%.*s", (int)(field - open - 1), open + 1);
    for (int i = 0; field && i < 20; i++)
        field = strchr(field + 1, ' ');
    task->started = field ? strtoull(field, NULL, 10) : 0;
    return field;
}

static bool has_variable(int pid, const char *start)
{
    FILE *file = fopen(pool_format("/proc/%d/environ", pid), "re");
    char *variable = NULL;
    size_t size = 0;
    bool found = false;
    while (file && !found && getdelim(&variable, &size, '\0', file) > 0)
        found = text_starts_with(variable, start);
    free(variable);
    if (file)
        fclose(file);
    return found;
}

static bool has_ledger(const struct report *report, int pid)
{
    FOR_EACH(process, report->processes)
        if ((*process)->pid == pid)
            return true;
    return false;
}

static text_list find_survivors(const struct report *report, const char *run_id)
{
    const char *variable = pool_format(RUN_VARIABLE "=%s:", run_id);
    struct task own = {.pid = getpid()};
    text_list names = {0};
    DIR *tasks = read_task(&own) ? opendir("/proc") : NULL;
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
        uint64_t pid;
        struct stat status;
        if (!option_number(entry->d_name, 1, INT32_MAX, &pid) ||
            fstatat(dirfd(tasks), entry->d_name, &status, 0) != 0 || status.st_uid != geteuid())
            continue;
        /* Reading the environment of a stuck process blocks, so older ones are left alone. */
        struct task task = {.pid = (int)pid};
        if (read_task(&task) && task.started >= own.started && !has_ledger(report, task.pid) &&
            has_variable(task.pid, variable))
            APPEND(names, pool_format("%s (pid %d)", task.name, task.pid));
    }
    if (tasks)
        closedir(tasks);
    return names;
}

void unchecked_note_survivors(struct report *report, const char *run_id)
{
    text_list names = find_survivors(report, run_id);
    for (int step = 0; names.count && step < GRACE_STEPS; step++) {
        nanosleep(&(struct timespec){.tv_nsec = GRACE_STEP_NS}, NULL);
        names = find_survivors(report, run_id);
    }
    unchecked_note_names(
        report, "outlived the command, so any calls that they make are not checked", names);
}
