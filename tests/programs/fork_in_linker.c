/*
 * usage: fork_in_linker first|later fork|_Fork LIBRARY
 * Forks while another thread is inside the dynamic linker. Each child makes a GPU call, which may
 * be the first of its family, and leaks a context. PoCL cannot serve: its own locks may be
 * inherited taken.
 */
#include "level_zero_setup.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t is_inside, may_leave;
static bool is_over;

static int linger(struct dl_phdr_info *info, size_t size, void *data)
{
    CHECK(sem_post(&is_inside) || sem_wait(&may_leave));
    return 1;
}

static void *use_linker(void *library)
{
    dl_iterate_phdr(linger, NULL);
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED))
        CHECK(dlclose(dlopen(library, RTLD_NOW)));
    return NULL;
}

static bool child_ends(pid_t (*start)(void), struct gpu gpu)
{
    pid_t child = start();
    if (child == 0) {
        _exit(zeContextCreate(gpu.driver, &context_description, &gpu.context)); // <- fault
    }
    int status = -1;
    for (int waited_ms = 0; !waitpid(child, &status, WNOHANG); waited_ms++)
        CHECK(waited_ms == 20000 ? kill(child, SIGKILL) : usleep(1000));
    return status == 0;
}

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_find();
    if (strcmp(arguments[1], "later") == 0)
        CHECK(zeContextDestroy(gpu_open().context));
    pthread_t thread;
    CHECK(sem_init(&is_inside, 0, 0) || sem_init(&may_leave, 0, 0));
    CHECK(pthread_create(&thread, NULL, use_linker, arguments[3]) || sem_wait(&is_inside));
    for (volatile int i = 0; i < 100; i++) {
        REQUIRE(child_ends(i || strcmp(arguments[2], "fork") == 0 ? fork : _Fork, gpu));
        CHECK(sem_post(&may_leave));
    }
    __atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
    return pthread_join(thread, NULL);
}
