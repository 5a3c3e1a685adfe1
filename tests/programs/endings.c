/* Holds three events, and then ends, or upsets its surroundings, as its argument says. */
#include "level_zero_setup.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static ze_event_pool_handle_t pool;
static ze_event_handle_t held[3];

static void *cycle(void *times)
{
    for (long i = 0; i != (long)times; i++) {
        ze_event_handle_t event;
        if (zeEventCreate(pool, &event_description, &event) == ZE_RESULT_SUCCESS)
            zeEventDestroy(event);
    }
    return NULL;
}

static void fill_the_ledger(void)
{
    static ze_event_handle_t events[900 * 40];
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        CHECK(zeEventCreate(pool, &event_description, &events[i]));
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        CHECK(zeEventDestroy(events[i]));
}

static void in_child(pid_t child, bool destroys)
{
    int status;
    if (child == 0) {
        CHECK(destroys && zeEventDestroy(held[0]));
        cycle((void *)(destroys ? 10L : 0L));
        exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_under_load(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, cycle, (void *)300000));
    for (int i = 0; i < 20; i++)
        in_child(fork(), true);
    CHECK(pthread_join(thread, NULL));
}

static void wait_for_signal(void)
{
    CHECK(puts("ready") < 0 || fflush(stdout));
    pause();
}

static void behave(const char *how, char **arguments)
{
    if (strcmp(how, "fork") == 0)
        in_child(fork(), false);
    if (strcmp(how, "fork-and-call") == 0)
        in_child(fork(), true);
    if (strcmp(how, "fork-without-handlers") == 0)
        in_child(_Fork(), true);
    if (strcmp(how, "fork-under-load") == 0)
        fork_under_load();
    if (strcmp(how, "system") == 0)
        CHECK(system("true"));
    if (strcmp(how, "exec") == 0)
        execl(arguments[0], arguments[0], "return", NULL);
    if (strcmp(how, "_exit") == 0)
        _exit(0);
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "wait") == 0)
        wait_for_signal();
    if (strcmp(how, "grow") == 0 || (strcmp(how, "pause-then-grow") == 0 && getchar()))
        fill_the_ledger();
    for (int i = 0; i < 4 && strcmp(how, "busy-threads") == 0; i++)
        CHECK(pthread_create(&(pthread_t){0}, NULL, cycle, (void *)-1) || usleep(2000));
}

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    NEW_POOL(gpu, &pool);
    for (int i = 0; i < 3; i++)
        CHECK(zeEventCreate(pool, &event_description, &held[i])); // <- fault
    if (strcmp(arguments[1], "upset") == 0) {
        closefrom(3);
        CHECK(chdir("/") || clearenv());
        fill_the_ledger();
    }
    behave(arguments[1], arguments);
    if (strcmp(arguments[1], "busy-threads") != 0) {
        zeEventPoolDestroy(pool);
        zeContextDestroy(gpu.context);
    }
    puts("finished");
}
