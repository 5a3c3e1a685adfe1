/*
 * usage: exits_in_handler atexit|handler|return|jump MICROSECONDS [leak]
 * A timer's signal comes while the program does nothing but make calls, so it mostly interrupts the
 * recorder. The program then releases everything, in the place that is named.
 */
#include "opencl_setup.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

enum {
    EVENTS = 100,
    WARM_ROUNDS = 100,
};

static struct gpu gpu;
static cl_event events[EVENTS];
static int first_released;
static char way;
static sigjmp_buf out;
static volatile sig_atomic_t has_fired;

static void release_events(void)
{
    for (int i = first_released; i < EVENTS; i++)
        CHECK(clReleaseEvent(events[i]));
}

static void close_gpu(void)
{
    gpu_close(gpu);
}

static void on_timer(int number)
{
    has_fired = true;
    if (way == 'h' || way == 'r')
        release_events();
    if (way == 'j')
        siglongjmp(out, 1);
    if (way != 'r')
        exit(0);
}

int main(int count, char **arguments)
{
    way = *arguments[1];
    first_released = count > 3;
    gpu = gpu_open();
    for (int i = 0; i < EVENTS; i++)
        events[i] = NEW_EVENT(gpu); // <- fault
    atexit(close_gpu);
    if (way == 'a' || way == 'j')
        atexit(release_events);
    signal(SIGALRM, on_timer);
    if (sigsetjmp(out, 1))
        return 0;
    struct itimerval timer = {.it_value.tv_usec = strtol(arguments[2], NULL, 10)};
    for (long round = 0; !has_fired; round++) {
        CHECK(round == WARM_ROUNDS && setitimer(ITIMER_REAL, &timer, NULL));
        /* This takes the queue's lock in the recorder, which the clean-up needs too. */
        CHECK(clFinish(gpu.queue));
    }
}
