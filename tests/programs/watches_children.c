/*
 * usage: watches_children waitpid|waitid|namespace
 * Has no child while its memory is searched, in mid-run and at exit, and checks that it sees none.
 */
#include "level_zero_setup.h"
#include "refaudit.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct gpu gpu;

static void *wait_for_anything(void *function)
{
    siginfo_t info;
    for (int options = __WALL;; options ^= WNOHANG) {
        int result = strcmp(function, "waitid") == 0 ? waitid(P_ALL, 0, &info, options | WEXITED)
                                                     : waitpid(-1, NULL, options);
        if (result != -1 || errno != ECHILD)
            _exit(1);
    }
}

static void fork_first_process(void)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(getpid());
    if (child < 0 || waitpid(child, &status, 0) != child || WEXITSTATUS(status) != 1)
        _exit(1);
}

static void finish(void)
{
    CHECK(zeContextDestroy(gpu.context));
    puts("done");
}

int main(int count, char **arguments)
{
    pthread_t thread;
    gpu = gpu_open();
    atexit(finish);
    if (strstr(arguments[1], "namespace")) {
        CHECK(unshare(CLONE_NEWPID | (strstr(arguments[1], "user") ? CLONE_NEWUSER : 0)));
        atexit(fork_first_process);
    } else {
        CHECK(pthread_create(&thread, NULL, wait_for_anything, arguments[1]));
    }
    refaudit_report_since(0);
}
