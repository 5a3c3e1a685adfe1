#include "base/helper.h"

#include "base/base.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 << 10,
    LOOK_AGAIN_NS = 500000,
};

/* The name that sanitizers do not intercept. They would take the helper for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

static int begin(void *work)
{
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    return ((int (*)(void))work)();
}

int helper_run(int (*work)(void), bool (*should_wait)(void), bool shares_memory)
{
    char *stack = memory_map(STACK_SIZE);
    int flags = shares_memory ? CLONE_VM | CLONE_UNTRACED : 0, status = 0;
    long helper = stack ? __clone(begin, stack + STACK_SIZE, flags, (void *)work) : -1, ended = 0;
    while (helper > 0 && !(ended = syscall(SYS_wait4, helper, &status, __WALL | WNOHANG, NULL))) {
        if (!should_wait())
            syscall(SYS_kill, helper, SIGKILL);
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = LOOK_AGAIN_NS}, NULL);
    }
    if (stack)
        munmap(stack, STACK_SIZE);
    return helper <= 0                            ? HELPER_NOT_STARTED
           : ended == helper && WIFEXITED(status) ? WEXITSTATUS(status)
                                                  : HELPER_KILLED;
}
