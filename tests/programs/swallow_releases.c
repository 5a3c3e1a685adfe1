/*
 * A preload for measuring blame on real programs. It sits before the recorder, and drops the
 * OpenCL releases of one call site: the one with the number in SWALLOW, counting sites in order of
 * first use. It passes calls on by tail calls, so it leaves no frame; build it with -O2.
 *
 * It prints each handle whose release it drops, on stderr.
 */
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SITE_FRAMES = 12,
    MAX_SITES = 4096
};

static __attribute__((noinline)) bool swallows(void *handle)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t sites[MAX_SITES];
    static long count;
    void *frames[SITE_FRAMES];
    uint64_t site = 0;
    for (int i = 0, depth = backtrace(frames, SITE_FRAMES); i < depth; i++)
        site = site * 1000003 + (uintptr_t)frames[i];

    pthread_mutex_lock(&lock);
    long number = 0;
    while (number < count && sites[number] != site)
        number++;
    if (number == count && count < MAX_SITES)
        sites[count++] = site;
    pthread_mutex_unlock(&lock);
    return number == strtol(getenv("SWALLOW"), NULL, 10) &&
           fprintf(stderr, "swallowed %p\n", handle);
}

#define RELEASE(name)                               \
    int name(void *handle)                          \
    {                                               \
        static int (*next)(void *);                 \
        if (!next)                                  \
            next = dlsym(RTLD_NEXT, #name);         \
        return swallows(handle) ? 0 : next(handle); \
    }

RELEASE(clReleaseEvent)
RELEASE(clReleaseMemObject)
RELEASE(clReleaseKernel)
RELEASE(clReleaseProgram)
RELEASE(clReleaseCommandQueue)
RELEASE(clReleaseContext)
