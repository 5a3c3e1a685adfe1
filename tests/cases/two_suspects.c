/*
 * Nothing tells which of two retains the one release belongs to, so both are shown.
 * finds: leak 1 cl_event at first suspect=second confidence="unsure"
 */
#include "opencl_setup.h"

static void share(cl_event event)
{
    CHECK(clRetainEvent(event)); // <- first
    CHECK(clRetainEvent(event)); // <- second
    CHECK(clReleaseEvent(event));
    if (REPAIRED)
        CHECK(clReleaseEvent(event));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_event event = NEW_EVENT(gpu);
    share(event);
    CHECK(clReleaseEvent(event));
    gpu_close(gpu);
}
