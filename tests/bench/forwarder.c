/* The floor: passes each call on, and records nothing. */
#include <dlfcn.h>

#define HOOK(name)                                                                              \
    void *name(void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i) \
    {                                                                                           \
        static void *(*next)(void *, ...);                                                      \
        if (!next)                                                                              \
            next = dlsym(RTLD_NEXT, #name);                                                     \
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
