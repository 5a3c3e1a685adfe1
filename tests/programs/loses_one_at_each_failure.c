/*
 * usage: loses_one_at_each_failure COUNT. Makes an event from each of that many stacks. Where that
 * fails it loses the event before, so each failure has a finding of its own.
 */
#include "opencl_setup.h"

static cl_context context;

static cl_event descend(long path)
{
    if (path <= 1)
        return clCreateUserEvent(context, NULL);
    if (path % 2) // NOLINT(bugprone-branch-clone)
        return descend(path / 2);
    return descend(path / 2);
}

int main(int count, char **arguments)
{
    context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    REQUIRE(context);
    /* Paths from a power of two onwards are equally long, so all sizes have stacks of one depth. */
    long first = 1 << 12, end = first + strtol(arguments[1], NULL, 10);
    cl_event before = NULL;
    for (long path = first; path < end; path++) {
        cl_event event = descend(path);
        if (event && before)
            clReleaseEvent(before);
        before = event;
    }
    if (before)
        clReleaseEvent(before);
    clReleaseContext(context);
}
