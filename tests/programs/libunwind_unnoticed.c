/* Makes the first call that needs libunwind at a bad moment, and checks that nothing has changed.
 */
#include "hard_frames.h"
#include "opencl_setup.h"
#include "other_stack.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct gpu gpu;
static sem_t is_listing, may_go_on;

static void leak(void)
{
    REQUIRE(NEW_EVENT(gpu));
}

static void leak_beneath_expression(void)
{
    with_expression(leak);
}

static void on_signal(int number)
{
    leak_beneath_expression();
}

static void *leak_often(void *unused)
{
    for (int i = 0; i < 500; i++)
        leak_beneath_expression();
    return NULL;
}

static int count_object(struct dl_phdr_info *info, size_t size, void *count)
{
    ++*(int *)count;
    return 0;
}

static int count_objects(void)
{
    int count = 0;
    dl_iterate_phdr(count_object, &count);
    return count;
}

static int keep_lock(struct dl_phdr_info *info, size_t size, void *unused)
{
    sem_post(&is_listing);
    sem_wait(&may_go_on);
    return 1;
}

static void *list_slowly(void *unused)
{
    dl_iterate_phdr(keep_lock, NULL);
    return NULL;
}

static void leak_in_child(void)
{
    pthread_t thread;
    CHECK(sem_init(&is_listing, 0, 0) || sem_init(&may_go_on, 0, 0) ||
          pthread_create(&thread, NULL, list_slowly, NULL));
    sem_wait(&is_listing);
    if (!fork()) {
        leak_beneath_expression();
        _exit(0);
    }
    int status;
    REQUIRE(wait(&status) > 0 && status == 0);
    sem_post(&may_go_on);
    pthread_join(thread, NULL);
}

static void leak_on_threads(void)
{
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        CHECK(pthread_create(&threads[i], NULL, leak_often, NULL));
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
}

static void leak_in_handler(void)
{
    size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 4096;
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack_make(size), .ss_size = size}, NULL));
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK},
                    NULL));
    raise(SIGUSR1);
}

static int next_descriptor(void)
{
    int descriptor = dup(1);
    close(descriptor);
    return descriptor;
}

int main(int count, char **arguments)
{
    gpu = gpu_open();
    CHECK(clReleaseEvent(NEW_EVENT(gpu)));
    int objects = count_objects(), descriptor = next_descriptor();
    REQUIRE(!dlopen("/no/such/library", RTLD_NOW));
    errno = EDOM;
    if (strcmp(arguments[1], "child") == 0)
        leak_in_child();
    else if (strcmp(arguments[1], "threads") == 0)
        leak_on_threads();
    else
        leak_in_handler();
    REQUIRE(errno == EDOM && count_objects() == objects && next_descriptor() == descriptor);
    const char *error = dlerror();
    REQUIRE(error && strstr(error, "/no/such/library"));
    gpu_close(gpu);
    puts("unchanged");
}
