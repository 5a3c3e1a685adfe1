/*
 * A stray retain lies just above a finish function, as an init would, so neither is cleared.
 * finds: leak 1 cl_event at init suspect=fault confidence="unsure"
 */
#include "opencl_setup.h"

static void cache_init(cl_event event)
{
    CHECK(clRetainEvent(event)); // <- init
}

static void cache_get(cl_event event)
{
    if (!REPAIRED)
        CHECK(clRetainEvent(event)); // <- fault
}

static void cache_finish(cl_event event)
{
    CHECK(clReleaseEvent(event));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_event event = NEW_EVENT(gpu);
    cache_init(event);
    cache_get(event);
    cache_finish(event);
    CHECK(clReleaseEvent(event));
    gpu_close(gpu);
}
