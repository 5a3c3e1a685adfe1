/* The obvious way to write this tool: one mutex, one uthash table, and unw_backtrace in each call.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <uthash.h>

struct record {
    void *handle;
    int count;
    void *frames[64];
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct record *records;
int unw_backtrace(void **frames, int capacity);

static void change(void *handle, int amount)
{
    void *frames[64];
    int depth = unw_backtrace(frames, 64);
    pthread_mutex_lock(&lock);
    struct record *record;
    HASH_FIND_PTR(records, &handle, record);
    if (!record) {
        record = calloc(1, sizeof *record);
        record->handle = handle;
        HASH_ADD_PTR(records, handle, record);
    }
    memcpy(record->frames, frames, (size_t)depth * sizeof *frames);
    if ((record->count += amount) <= 0) {
        HASH_DEL(records, record);
        free(record);
    }
    pthread_mutex_unlock(&lock);
}

#define HOOK(name, before, after)                                                               \
    void *name(void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i) \
    {                                                                                           \
        static void *(*next)(void *, ...);                                                      \
        if (!next)                                                                              \
            next = dlsym(RTLD_NEXT, #name);                                                     \
        before;                                                                                 \
        void *result = next(a, b, c, d, e, f, g, h, i);                                         \
        after;                                                                                  \
        return result;                                                                          \
    }

HOOK(clCreateUserEvent, , change(result, 1))
HOOK(clCreateBuffer, , change(result, 1))
HOOK(clEnqueueFillBuffer, , change(*(void **)i, 1))
HOOK(clEnqueueMarkerWithWaitList, , change(*(void **)d, 1))
HOOK(clEnqueueNDRangeKernel, , if (i) change(*(void **)i, 1))
HOOK(clRetainMemObject, change(a, 1), )
HOOK(clReleaseMemObject, change(a, -1), )
HOOK(clReleaseEvent, change(a, -1), )
HOOK(zeEventCreate, , change(*(void **)c, 1))
HOOK(zeEventDestroy, change(a, -1), )
