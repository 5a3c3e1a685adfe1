#include "launch/jobs.h"

#include "base/clock.h"
#include "launch/launch.h"
#include "read/running.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    TICK_NS = 100000000
};

/* Every run must read the same input, which only a file can give. */
static void redirect(const struct run *run)
{
    struct stat input;
    bool is_file = fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
    int in = open(is_file ? "/proc/self/fd/0" : "/dev/null", O_RDONLY | O_CLOEXEC);
    int out = open(pool_format("%s/" JOB_OUTPUT, run->folder),
                   O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    out = out < 0 ? open("/dev/null", O_WRONLY | O_CLOEXEC) : out;
    dup2(in, STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(out, STDERR_FILENO);
}

int jobs_start(struct job *job, char **command, const char *recorder_options)
{
    int error_pipe[2];
    job->started_ms = clock_ms(CLOCK_MONOTONIC);
    job->outcome = (struct outcome){0};
    job->survivors = (text_list){0};
    job->pid = pipe2(error_pipe, O_CLOEXEC) == 0 ? fork() : -1;
    if (job->pid < 0)
        fail("cannot start a process: %s", strerror(errno));
    if (job->pid == 0) {
        struct rlimit core;
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getrlimit(RLIMIT_CORE, &core) == 0)
            setrlimit(RLIMIT_CORE, &(struct rlimit){0, core.rlim_max});
        redirect(&job->run);
        run_set_environment(&job->run, recorder_options);
        launch_become(command, error_pipe[1]);
    }
    close(error_pipe[1]);
    return launch_await_start(*command, error_pipe[0]);
}

/*
 * Kills every process group in the job's session. There may be several, since a shell with job
 * control, or `timeout`, puts its children in other groups.
 */
static void end_session(struct job *job)
{
    LIST(pid_t) groups = {0};
    APPEND(groups, job->pid);
    pid_list pids = running_list();
    FOR_EACH(pid, pids) {
        if (*pid != job->pid && getsid(*pid) == job->pid) {
            APPEND(job->survivors, running_read(*pid).name);
            APPEND(groups, getpgid(*pid));
        }
    }
    FOR_EACH(group, groups)
        if (*group > 1)
            kill(-*group, SIGKILL);
}

/* The session's leader is reaped last, so that its id cannot be reused while it is still needed. */
static void end(struct job *job)
{
    int status = 0;
    end_session(job);
    waitpid(job->pid, &status, 0);
    job->killing = launch_killing(job->pid, status);
    job->outcome.pid = job->pid;
    job->outcome.status = launch_status(status);
    job->outcome.signal = job->killing.signal;
    job->run.command_status = WEXITSTATUS(status);
    job->outcome.duration_ms = clock_ms(CLOCK_MONOTONIC) - job->started_ms;
    job->pid = 0;
}

static struct job *find_ended(struct job *jobs, size_t count)
{
    for (struct job *job = jobs; job < jobs + count; job++) {
        siginfo_t info = {0};
        if (!job->pid || waitid(P_PID, (id_t)job->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
            continue;
        if (!info.si_pid && job->limit_ms &&
            clock_ms(CLOCK_MONOTONIC) - job->started_ms > job->limit_ms)
            job->outcome.timed_out_ms = job->limit_ms;
        if (info.si_pid || job->outcome.timed_out_ms)
            return end(job), job;
    }
    return NULL;
}

struct job *jobs_wait(struct job *jobs, size_t count, int *stop_signal)
{
    static const int requests[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP};
    sigset_t awaited;
    sigemptyset(&awaited);
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct sigaction action;
        if (sigaction(requests[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&awaited, requests[i]);
    }
    int signal = sigtimedwait(&awaited, NULL, &(struct timespec){0});
    struct job *ended = signal > 0 ? NULL : find_ended(jobs, count);
    sigaddset(&awaited, SIGCHLD);
    if (!ended && signal <= 0)
        signal = sigtimedwait(&awaited, NULL, &(struct timespec){.tv_nsec = TICK_NS});
    if (signal <= 0 || signal == SIGCHLD)
        return ended;
    *stop_signal = signal;
    for (struct job *job = jobs; job < jobs + count; job++)
        if (job->pid)
            end(job);
    return NULL;
}
