/* With -DLIBRARY, stands in for upstream's Unified Runtime; without, it calls that. */
#include "check.h"

int urEnqueueKernelLaunchWithArgsExp(void *queue, void *kernel, int dimensions, void *offset,
                                     void *global, void *local, int argument_count, void *arguments,
                                     void *properties, int waits, void **wait_list, void **event);
int urEventRelease(void *event);

#ifdef LIBRARY
int urLoaderInit(void)
{
    return 0;
}

int urEnqueueKernelLaunchWithArgsExp(void *queue, void *kernel, int dimensions, void *offset,
                                     void *global, void *local, int argument_count, void *arguments,
                                     void *properties, int waits, void **wait_list, void **event)
{
    *event = malloc(1);
    return 0;
}

int urEventRelease(void *event)
{
    free(event);
    return 0;
}
#else
int main(void)
{
    void *done;
    CHECK(urEnqueueKernelLaunchWithArgsExp(0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, &done)); // <- fault
#ifdef ERROR_PATH
    void *next;
    if (urEnqueueKernelLaunchWithArgsExp(0, 0, 1, 0, 0, 0, 0, 0, 0, 1, &done, &next)) // <- fails
        return REPAIRED ? urEventRelease(done) : 0;
    return urEventRelease(next) | urEventRelease(done);
#else
    return REPAIRED ? urEventRelease(done) : 0;
#endif
}
#endif
