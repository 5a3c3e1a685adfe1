#include "launch/survivors.h"

#include "base/text.h"
#include "common/option_table.h"
#include "launch/unchecked.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Helpers such as Python's resource tracker end a moment after their parent. */
    GRACE_STEPS = 10,
    GRACE_STEP_NS = 20000000,
};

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

void survivors_note(struct report *report, const char *run_id)
{
    text_list names = find_survivors(report, run_id);
    for (int step = 0; names.count && step < GRACE_STEPS; step++) {
        nanosleep(&(struct timespec){.tv_nsec = GRACE_STEP_NS}, NULL);
        names = find_survivors(report, run_id);
    }
    unchecked_note_names(
        report, "outlived the command, so any calls that they make are not checked", names);
}
