#include "launch/unchecked.h"

#include "base/text.h"
#include "common/ledger_format.h"
#include "common/option_table.h"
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

static void note_names(struct report *report, const char *fact, text_list names)
{
    for (size_t i = 0; i < names.count && i < NAMES_SHOWN; i++)
        fact = pool_format("%s%s %s", fact, i ? "," : ":", names.items[i]);
    if (names.count > NAMES_SHOWN)
        fact = pool_format("%s and %zu more", fact, names.count - NAMES_SHOWN);
    if (names.count)
        report_note(report, fact);
}

void unchecked_note_commands(struct report *report, const char *folder, const char *prefix)
{
    text_list markers = {0}, names = {0};
    struct map_entry *named = NULL;
    inputs_add_files(&markers, folder, prefix, UNCHECKED_SUFFIX);
    FOR_EACH(marker, markers) {
        const char *dash = strchr(text_base_name(*marker) + strlen("refaudit-"), '-');
        char *name = pool_text(dash ? dash + 1 : UNCHECKED_SUFFIX);
        name[strlen(name) - strlen(UNCHECKED_SUFFIX)] = '\0';
        if (map_add(&named, hash_text(0, name), 0))
            APPEND(names, *name ? name : "an unnamed command");
    }
    note_names(report, "started without LD_PRELOAD or " RUN_VARIABLE ", and so not checked", names);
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
    note_names(report, "outlived the command, so any calls that they make are not checked", names);
}
