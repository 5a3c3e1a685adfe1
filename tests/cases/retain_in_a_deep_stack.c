/*
 * A stray retain and a balanced pair lie under more frames than a stack keeps by default.
 * finds: leak 1 cl_event at fault confidence="likely" stack_cut=true
 */
#include "opencl_setup.h"

#define FRAME static __attribute__((noinline))

FRAME void take(cl_event event)
{
    CHECK(clRetainEvent(event));
}

FRAME void drop(cl_event event)
{
    CHECK(clReleaseEvent(event));
}

FRAME void finish(cl_event event)
{
    drop(event);
}

FRAME void balanced(cl_event event)
{
    take(event);
    finish(event);
}

FRAME void leaky(cl_event event)
{
    if (!REPAIRED)
        CHECK(clRetainEvent(event)); // <- fault
}

FRAME void prepare(cl_event event)
{
    leaky(event);
}

FRAME void work(cl_event event)
{
    prepare(event);
    balanced(event);
}

FRAME void descend(cl_event event, int levels) // NOLINT(misc-no-recursion)
{
    if (levels)
        descend(event, levels - 1);
    else
        work(event);
}

int main(int argc, char **argv)
{
    struct gpu gpu = gpu_open();
    cl_event event = NEW_EVENT(gpu);
    descend(event, argc > 1 ? (int)strtol(argv[1], NULL, 10) : 80);
    CHECK(clReleaseEvent(event));
    gpu_close(gpu);
}
