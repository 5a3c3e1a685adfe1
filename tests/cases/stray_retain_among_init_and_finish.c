/*
 * Each init function has its finish function beside it. One other retain has nothing.
 * finds: leak 1 cl_event at fault confidence="likely"
 */
#include "opencl_setup.h"

static void cache_init(cl_event event)
{
    CHECK(clRetainEvent(event));
}

static void cache_finish(cl_event event)
{
    CHECK(clReleaseEvent(event));
}

static void log_init(cl_event event)
{
    CHECK(clRetainEvent(event));
}

static void log_finish(cl_event event)
{
    CHECK(clReleaseEvent(event));
}

static void inspect(cl_event event)
{
    if (!REPAIRED)
        CHECK(clRetainEvent(event)); // <- fault
}

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_event event = NEW_EVENT(gpu);
    cache_init(event);
    log_init(event);
    inspect(event);
    log_finish(event);
    cache_finish(event);
    CHECK(clReleaseEvent(event));
    gpu_close(gpu);
}
