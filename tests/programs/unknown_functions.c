/*
 * usage: unknown_functions linked|dlsym|lookup|retain LOST
 * Ends or retains an event by a function of a later release, and then loses that many others.
 * With -DLIBRARY it is that release, together with drivers/tiny_opencl.c.
 */
#include "opencl_setup.h"

#include <dlfcn.h>

typedef int event_function(cl_event event);
event_function clReleaseEventLATER, clRetainEventLATER;

#ifndef LOADER
#define LOADER ""
#endif

#ifdef LIBRARY
int clReleaseEventLATER(cl_event event)
{
    return 0;
}

int clRetainEventLATER(cl_event event)
{
    return 0;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    return clReleaseEventLATER;
}
#else
int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    cl_event event = NEW_EVENT(gpu);
    const char *way = arguments[1], *name = "clReleaseEventLATER";
    if (strcmp(way, "linked") == 0)
        CHECK(clReleaseEventLATER(event));
    else if (strcmp(way, "dlsym") == 0)
        CHECK(((event_function *)dlsym(dlopen(LOADER, RTLD_NOW), name))(event));
    else if (strcmp(way, "lookup") == 0)
        CHECK(((event_function *)clGetExtensionFunctionAddressForPlatform(NULL, name))(event));
    else
        CHECK(clRetainEventLATER(event) || clReleaseEvent(event) || clReleaseEvent(event));
    for (long lost = strtol(arguments[2], NULL, 10); lost > 0; lost--)
        NEW_EVENT(gpu); // <- fault
    gpu_close(gpu);
}
#endif
