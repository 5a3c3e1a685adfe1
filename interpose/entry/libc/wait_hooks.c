/*
 * The hooks on wait and its relatives. Only a parent learns how a process ended, so they copy that
 * to the run's log. They also hide our helper process from a wait for children of every kind.
 */
#include "base/helper.h"
#include "entry/libc/hooks.h"
#include "process/children.h"

/* A wait that returns no child leaves the status alone. */
static pid_t pass_on(pid_t child, const int *status)
{
    if (child > 0)
        children_note_end(child, NULL, *status);
    return child;
}

/* Makes the call, which must set `found` to a pid, and repeats it if a helper has disturbed it. */
#define WITHOUT_HELPER(options, call)                                                              \
    for (uint32_t helpers = helper_before_wait(options);; helpers = helper_before_wait(options)) { \
        call;                                                                                      \
        if (!helper_has_disturbed_wait(options, helpers, found))                                   \
            break;                                                                                 \
    }

pid_t hook_wait(int *wanted)
{
    int own = 0, *status = wanted ? wanted : &own;
    return pass_on(NEXT(wait)(status), status);
}

pid_t hook_waitpid(pid_t child, int *wanted, int options)
{
    int own = 0, *status = wanted ? wanted : &own;
    pid_t found;
    WITHOUT_HELPER(options, found = NEXT(waitpid)(child, status, options))
    return pass_on(found, status);
}

pid_t hook_wait3(int *wanted, int options, struct rusage *usage)
{
    int own = 0, *status = wanted ? wanted : &own;
    pid_t found;
    WITHOUT_HELPER(options, found = NEXT(wait3)(status, options, usage))
    return pass_on(found, status);
}

pid_t hook_wait4(pid_t child, int *wanted, int options, struct rusage *usage)
{
    int own = 0, *status = wanted ? wanted : &own;
    pid_t found;
    WITHOUT_HELPER(options, found = NEXT(wait4)(child, status, options, usage))
    return pass_on(found, status);
}

int hook_waitid(idtype_t kind, id_t id, siginfo_t *wanted, int options)
{
    siginfo_t own, *info = wanted ? wanted : &own;
    pid_t found;
    WITHOUT_HELPER(options, found = NEXT(waitid)(kind, id, info, options) == 0 ? info->si_pid : -1)
    if (found > 0 && info->si_code == CLD_EXITED)
        children_note_end(found, NULL, W_EXITCODE(info->si_status, 0));
    else if (found > 0 && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        children_note_end(found, NULL, W_EXITCODE(0, info->si_status));
    return found < 0 ? -1 : 0;
}
