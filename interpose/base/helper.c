#include "base/helper.h"

#include "base/base.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    LOOK_AGAIN_NS = 500000,
    PIDS_REMEMBERED = 8,
};

/* clone, under the name that sanitizers do not intercept. They would take the helper for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

static PER_PROCESS struct {
    uint8_t lock;
    uint32_t changes; /* odd while there is a helper */
    pid_t owner;
    pid_t pids[PIDS_REMEMBERED];
} helpers;

/*
 * The result comes back in shared memory, not as an exit status: the program could reap the helper
 * with a raw wait system call.
 */
struct job {
    int (*work)(void);
    int result;
};

static int begin(void *data)
{
    struct job *job = data;
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    STORE(job->result, job->work());
    return 0;
}

static void pause_briefly(void)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = LOOK_AGAIN_NS}, NULL);
}

static pid_t *pid_at(uint32_t changes)
{
    return &helpers.pids[changes / 2 % PIDS_REMEMBERED];
}

#define OWN_NAMESPACE "/proc/thread-self/ns/pid"
#define CHILDRENS_NAMESPACE "/proc/thread-self/ns/pid_for_children"

/*
 * Whether this thread's children start in another namespace of pids. In older kernels, the link to
 * that namespace leads nowhere until the namespace has its first process.
 */
static bool children_go_elsewhere(void)
{
    static struct stat own, childrens;
    return syscall(SYS_newfstatat, AT_FDCWD, CHILDRENS_NAMESPACE, &own, AT_SYMLINK_NOFOLLOW) == 0 &&
           syscall(SYS_newfstatat, AT_FDCWD, OWN_NAMESPACE, &own, 0) == 0 &&
           (syscall(SYS_newfstatat, AT_FDCWD, CHILDRENS_NAMESPACE, &childrens, 0) != 0 ||
            childrens.st_ino != own.st_ino);
}

static long open_namespace(const char *link)
{
    return syscall(SYS_openat, AT_FDCWD, link, O_RDONLY | O_CLOEXEC);
}

/* Makes this thread's next children start in the namespace, and closes the descriptor. */
static bool send_children_to(long namespace)
{
    bool is_done = namespace >= 0 && syscall(SYS_setns, namespace, CLONE_NEWPID) == 0;
    if (namespace >= 0)
        syscall(SYS_close, namespace);
    return is_done;
}

static int start_and_wait(struct job *job, char *stack, bool (*should_wait)(void), int flags)
{
    bool has_namespace = children_go_elsewhere();
    long namespace = has_namespace ? open_namespace(CHILDRENS_NAMESPACE) : -1;
    if (has_namespace && !send_children_to(open_namespace(OWN_NAMESPACE))) {
        send_children_to(namespace);
        return HELPER_NOT_ALLOWED;
    }
    STORE(helpers.owner, getpid());
    pid_t *pid = pid_at(ADD(helpers.changes, 1));
    long helper = __clone(begin, stack + HELPER_STACK_SIZE, flags | CLONE_PARENT_SETTID, job, pid);
    /* A namespace that could not be opened had no process yet, so a new one is as good. */
    if (has_namespace && !send_children_to(namespace))
        syscall(SYS_unshare, CLONE_NEWPID);
    while (helper > 0 && !syscall(SYS_wait4, helper, NULL, __WALL | WNOHANG, NULL)) {
        if (!should_wait())
            syscall(SYS_kill, helper, SIGKILL);
        pause_briefly();
    }
    ADD(helpers.changes, 1);
    return helper > 0 ? LOAD(job->result) : HELPER_NOT_STARTED;
}

int helper_run(int (*work)(void), void *stack, bool (*should_wait)(void), bool shares_memory)
{
    struct job *job =
        mmap(NULL, sizeof *job, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int result = HELPER_NOT_STARTED;
    if (stack && job != MAP_FAILED) {
        *job = (struct job){work, HELPER_KILLED};
        lock_take(&helpers.lock);
        result =
            start_and_wait(job, stack, should_wait, shares_memory ? CLONE_VM | CLONE_UNTRACED : 0);
        lock_drop(&helpers.lock);
    }
    if (job != MAP_FAILED)
        munmap(job, sizeof *job);
    return result;
}

static bool can_see_helper(int options)
{
    return (unsigned)options & (__WALL | __WCLONE);
}

uint32_t helper_before_wait(int options)
{
    uint32_t changes;
    /* A child made without fork's handlers has a copy of its parent's count, but no helper. */
    while ((changes = LOAD(helpers.changes)) % 2 && can_see_helper(options) &&
           LOAD(helpers.owner) == getpid())
        pause_briefly();
    return changes;
}

bool helper_has_disturbed_wait(int options, uint32_t before, pid_t found)
{
    uint32_t now = LOAD(helpers.changes);
    /* A wait that does not block returns 0 for a child that is still running. */
    bool may_be_helper = found == 0;
    for (uint32_t changes = before + 1; changes <= now; changes += 2)
        may_be_helper |= found == LOAD(*pid_at(changes));
    return can_see_helper(options) && now != before && may_be_helper;
}
