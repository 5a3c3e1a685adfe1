/*
 * An early return skips a release on three handles in a hundred.
 * finds: leak 3 cl_event at fault
 */
#include "opencl_setup.h"

static void log_event(cl_event event)
{
    CHECK(clRetainEvent(event));
    CHECK(clReleaseEvent(event));
}

static void profile_event(cl_event event, bool fails)
{
    CHECK(clRetainEvent(event)); // <- fault
    log_event(event);
    if (fails && !REPAIRED)
        return;
    CHECK(clReleaseEvent(event));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    for (int i = 0; i < 100; i++) {
        cl_event event = NEW_EVENT(gpu);
        profile_event(event, i % 33 == 5);
        CHECK(clReleaseEvent(event));
    }
    gpu_close(gpu);
}
