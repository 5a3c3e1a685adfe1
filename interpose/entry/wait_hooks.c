/* Only a parent learns which signal ended a process, so what it is told is passed on. */
#include "base/base.h"
#include "linker/elf_image.h"
#include "process/children.h"

#include <sys/wait.h>

/* Found before main: a wait may run in a signal handler, where the list of objects is unsafe. */
#define WAITS(X) X(wait) X(waitpid) X(wait3) X(wait4) X(waitid)
#define DECLARE(name) static __typeof__(name) *next_##name;
WAITS(DECLARE)

__attribute__((constructor)) static void find_waits(void)
{
#define FIND(name) next_##name = elf_find_system_function(#name);
    WAITS(FIND)
}

/* Another library's constructor may come before ours. */
#define NEXT(name) (next_##name ? next_##name : (__typeof__(name) *)elf_find_system_function(#name))

/* A wait that returns no child leaves the status alone. */
static pid_t pass_on(pid_t child, const int *status)
{
    if (child > 0 && WIFSIGNALED(*status))
        children_mark_killed(child, WTERMSIG(*status));
    return child;
}

EXPORTED pid_t wait(int *wanted)
{
    int own = 0, *status = wanted ? wanted : &own;
    return pass_on(NEXT(wait)(status), status);
}

EXPORTED pid_t waitpid(pid_t child, int *wanted, int options)
{
    int own = 0, *status = wanted ? wanted : &own;
    return pass_on(NEXT(waitpid)(child, status, options), status);
}

EXPORTED pid_t wait3(int *wanted, int options, struct rusage *usage)
{
    int own = 0, *status = wanted ? wanted : &own;
    return pass_on(NEXT(wait3)(status, options, usage), status);
}

EXPORTED pid_t wait4(pid_t child, int *wanted, int options, struct rusage *usage)
{
    int own = 0, *status = wanted ? wanted : &own;
    return pass_on(NEXT(wait4)(child, status, options, usage), status);
}

EXPORTED int waitid(idtype_t kind, id_t id, siginfo_t *info, int options)
{
    int result = NEXT(waitid)(kind, id, info, options);
    if (result == 0 && info && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        children_mark_killed(info->si_pid, info->si_status);
    return result;
}
