/* usage: uses_library FUNCTION NUMBER [return|exit|exit-on-thread|busy|own] */
#include "opencl_setup.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

cl_context own_context;

static void *end_process(void *unused)
{
    exit(0);
}

/* Keeps unmapping memory that the search can reach. */
static void *churn(void *slot)
{
    for (size_t size = 16;; size = size < (1 << 20) ? 2 * size : 16) {
        void **pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *(void *volatile *)slot = pages;
        *pages = malloc(size);
        sched_yield();
        free(*pages);
        munmap(pages, size);
    }
}

int main(int count, char **arguments)
{
    static void *slots[64];
    const char *ending = count > 3 ? arguments[3] : "return";
    void (*function)(long) = dlsym(RTLD_DEFAULT, arguments[1]);
    function(strtol(arguments[2], NULL, 10)); // <- call
    pthread_t thread;
    for (int i = 0; strcmp(ending, "busy") == 0 && i < 64; i++)
        CHECK(pthread_create(&thread, NULL, churn, &slots[i]));
    if (strcmp(ending, "own") == 0)
        own_context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL); // <- own
    if (strcmp(ending, "exit-on-thread") == 0)
        CHECK(pthread_create(&thread, NULL, end_process, NULL) || pthread_join(thread, NULL));
    if (strcmp(ending, "exit") == 0)
        exit(0);
}
