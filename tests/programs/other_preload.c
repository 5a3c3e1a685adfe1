/* Another tool's preload, which counts the events that it passes on. */
#include <dlfcn.h>
#include <stdio.h>

static int seen;

void *clCreateUserEvent(void *context, int *status)
{
    void *(*next)(void *, int *) = dlsym(RTLD_NEXT, "clCreateUserEvent");
    void *event = next(context, status);
    seen++;
    return event;
}

__attribute__((destructor)) static void print_count(void)
{
    if (seen)
        printf("the other preload saw %d\n", seen);
}
