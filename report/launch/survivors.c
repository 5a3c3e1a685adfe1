#include "launch/survivors.h"

#include "base/text.h"
#include "common/option_table.h"
#include "launch/unchecked.h"
#include "read/running.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Helpers such as Python's resource tracker end a moment after their parent. */
    GRACE_STEPS = 10,
    GRACE_STEP_NS = 20000000,
};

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
    struct running_process own = running_read(getpid());
    text_list names = {0};
    pid_list pids = own.pid ? running_list() : (pid_list){0};
    FOR_EACH(pid, pids) {
        struct stat status;
        if (stat(pool_format("/proc/%d", *pid), &status) != 0 || status.st_uid != geteuid())
            continue;
        /*
         * Reading the environment of a stuck process blocks, so processes that are older than
         * refaudit are not read.
         */
        struct running_process other = running_read(*pid);
        if (other.pid && other.started >= own.started && !has_ledger(report, *pid) &&
            has_variable(*pid, variable))
            APPEND(names, pool_format("%s (pid %d)", other.name, *pid));
    }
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
