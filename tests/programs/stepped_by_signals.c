/*
 * usage: stepped_by_signals call|fork|_Fork
 * A fast timer interrupts calls from many new stacks. Its handler makes calls itself, or forks a
 * child that returns into the interrupted call.
 */
#include "opencl_setup.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static struct gpu gpu;
static cl_event event;
static char way;
static volatile sig_atomic_t is_child, signals;

static void start_timer(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20 + signals % 50}, NULL);
}

static void on_timer(int number)
{
    int status = 0;
    pid_t child = way == 'c' ? -1 : way == 'f' ? fork() : _Fork();
    if (child == 0) {
        is_child = true;
        return;
    }
    if (child < 0)
        status = clFinish(gpu.queue);
    else
        waitpid(child, &status, 0);
    if (status)
        _exit(1);
    signals++;
    start_timer();
}

static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    CHECK(clRetainEvent(event) || clReleaseEvent(event));
    if (is_child)
        _exit(0);
}

int main(int count, char **arguments)
{
    way = *arguments[1];
    /* The driver's threads inherit the mask, so that only this one gets the signal. */
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    gpu = gpu_open();
    event = NEW_EVENT(gpu);
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
    signal(SIGALRM, on_timer);
    start_timer();
    for (int round = 0; signals < (way == 'c' ? 5000 : 200); round++) {
        descend(round % 60);
        if (way == 'c')
            CHECK(dlclose(dlopen("libm.so.6", RTLD_NOW)));
    }
    signal(SIGALRM, SIG_IGN);
    if (is_child)
        _exit(0);
    CHECK(clReleaseEvent(event));
    gpu_close(gpu);
    puts("done");
}
