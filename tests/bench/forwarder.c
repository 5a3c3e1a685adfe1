/*
 * Passes each call on, and records nothing. With -DFLOOR it also does the least that any exact and
 * thread-safe recorder must: compare 24 words of the stack with what it remembers, and take one
 * lock.
 */
#include <dlfcn.h>

#ifdef FLOOR
static __thread struct {
    volatile int offsets[24];
    volatile long values[24];
    long differences;
    char lock;
} own __attribute__((tls_model("initial-exec")));

static inline void do_the_least(void)
{
    const long *words = __builtin_frame_address(0);
    long differences = 0;
#pragma GCC unroll 24
    for (int i = 0; i < 24; i++)
        differences |= words[own.offsets[i]] ^ own.values[i];
    __atomic_exchange_n(&own.lock, 1, __ATOMIC_SEQ_CST);
    own.differences = differences;
    __atomic_store_n(&own.lock, 0, __ATOMIC_RELEASE);
}
#else
#define do_the_least()
#endif

#define HOOK(name)                                                                              \
    void *name(void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i) \
    {                                                                                           \
        static void *(*next)(void *, ...);                                                      \
        if (!next)                                                                              \
            next = dlsym(RTLD_NEXT, #name);                                                     \
        do_the_least();                                                                         \
        void *result = next(a, b, c, d, e, f, g, h, i);                                         \
        __asm__ volatile("");                                                                   \
        return result;                                                                          \
    }

HOOK(clCreateUserEvent)
HOOK(clEnqueueFillBuffer)
HOOK(clEnqueueMarkerWithWaitList)
HOOK(clRetainMemObject)
HOOK(clReleaseMemObject)
HOOK(clReleaseEvent)
HOOK(zeEventCreate)
HOOK(zeEventDestroy)
