#include "launch/launch.h"

#include "base/clock.h"
#include "base/text.h"
#include "launch/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    /* The witness waits, since timeout(1) signals its child first and the group a moment later. */
    WITNESS_WAIT_NS = 20000000,
};

static sigset_t held, original_mask;
static struct sigaction original_child_action;

void launch_hold_signals(void)
{
    /* Job control stops us together with the command, as it would any process in the group. */
    static const int left_alone[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigfillset(&held);
    for (size_t i = 0; i < COUNT_OF(left_alone); i++)
        sigdelset(&held, left_alone[i]);
    sigprocmask(SIG_BLOCK, &held, &original_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original_child_action);
}

_Noreturn void launch_become(char **command, int error_pipe)
{
    sigaction(SIGCHLD, &original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    execvp(*command, command);
    int error = errno;
    _exit(write(error_pipe, &error, sizeof error) < 0);
}

/*
 * refaudit passes a signal on to the command, unless it was sent to the whole process group and so
 * has reached the command already. The kernel does not say which it was. So an idle process in the
 * group, the witness, is asked whether it has had the same signal.
 */
static _Noreturn void be_witness(int line)
{
    prctl(PR_SET_NAME, "signal-witness");
    dup2(line, STDIN_FILENO);
    descriptors_close_from(STDIN_FILENO + 1);
    for (int number; read(STDIN_FILENO, &number, sizeof number) == sizeof number;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool has_had =
            sigtimedwait(&asked, NULL, &(struct timespec){.tv_nsec = WITNESS_WAIT_NS}) > 0;
        send(STDIN_FILENO, &has_had, sizeof has_had, MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool reached_whole_group(int witness_line, int number)
{
    bool has_had = false;
    return send(witness_line, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           read(witness_line, &has_had, sizeof has_had) > 0 && has_had;
}

int launch_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNAL_BASE + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

struct ledger_killing launch_killing(int pid, int wait_status)
{
    return (struct ledger_killing){pid, WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0,
                                   clock_ms(CLOCK_REALTIME)};
}

int launch_await_start(const char *command, int error_pipe)
{
    int error = 0;
    bool has_started = read(error_pipe, &error, sizeof error) <= 0;
    close(error_pipe);
    if (has_started)
        return 0;
    complain("cannot run %s: %s", command, strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static int wait_passing_signals_on(pid_t child, struct watch *watch, struct ledger_killing *killing)
{
    int line[2] = {-1, -1}, status = 0;
    pid_t witness = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) == 0 ? fork() : -1;
    if (witness == 0)
        be_witness(line[1]);
    close(line[1]);
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t signal;
        uint64_t rest_ms = watch_visit(watch);
        struct timespec rest = {(time_t)(rest_ms / 1000), (long)(rest_ms % 1000) * 1000000};
        if (sigtimedwait(&held, &signal, &rest) <= 0 || signal.si_signo == SIGCHLD)
            continue;
        bool has_had = reached_whole_group(line[0], signal.si_signo) && getpgid(child) == getpgrp();
        if (!has_had && (signal.si_code > 0 || signal.si_pid != child))
            kill(child, signal.si_signo);
    }
    *killing = launch_killing(child, status);
    close(line[0]);
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        waitpid(witness, NULL, 0);
    return launch_status(status);
}

int launch_command(char **command, text_list outputs, struct watch *watch, bool *started,
                   struct ledger_killing *killing)
{
    /* A pending alarm was set for the command. It survives exec but not fork, so it is moved. */
    struct itimerval alarm = {0};
    setitimer(ITIMER_REAL, &(struct itimerval){0}, &alarm);
    int error_pipe[2];
    pid_t child = pipe2(error_pipe, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        fail("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        setitimer(ITIMER_REAL, &alarm, NULL);
        launch_become(command, error_pipe[1]);
    }
    close(error_pipe[1]);
    descriptors_let_go(outputs.items, outputs.count);
    int refusal = launch_await_start(*command, error_pipe[0]),
        status = wait_passing_signals_on(child, watch, killing);
    *started = !refusal;
    return refusal ? refusal : status;
}

static char *farewell;
static size_t farewell_size;

static void stop_reporting(int number)
{
    struct pollfd room = {STDERR_FILENO, POLLOUT, 0};
    /* Write only if there is room: a full pipe may be the very reason why the report is slow. */
    if (poll(&room, 1, 0) > 0 && write(STDERR_FILENO, farewell, farewell_size) < 0)
        farewell_size = 0;
    raise(number);
}

void launch_allow_interruption(const char *last_words)
{
    static const int requests[] = {SIGINT, SIGTERM, SIGQUIT};
    FILE *out = open_memstream(&farewell, &farewell_size);
    if (!out)
        fail("out of memory");
    fputs("\nrefaudit: interrupted", out);
    text_print(out, last_words);
    fputc('\n', out);
    fclose(out);
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct sigaction before;
        sigset_t request;
        sigemptyset(&request);
        sigaddset(&request, requests[i]);
        sigaction(requests[i], &(struct sigaction){.sa_handler = SIG_IGN}, &before);
        /*
         * A signal that was ignored stays so, except SIGTERM: the recorder stops its reporter with
         * that, even if the program ignores it.
         */
        if (before.sa_handler != SIG_IGN || requests[i] == SIGTERM)
            sigaction(
                requests[i],
                &(struct sigaction){.sa_handler = stop_reporting, .sa_flags = (int)SA_RESETHAND},
                NULL);
        sigprocmask(SIG_UNBLOCK, &request, NULL);
    }
}
