/*
 * A callee retains its caller's event, and now and then returns before its release.
 * finds: leak 3 cl_event at fault confidence="likely"
 */
#include "opencl_setup.h"

static __attribute__((noinline)) void inspect(cl_event event, int is_rare)
{
    CHECK(clRetainEvent(event)); // <- fault
    if (is_rare && !REPAIRED)
        return;
    CHECK(clReleaseEvent(event)); // <- usual
}

int main(void)
{
    struct gpu gpu = gpu_open();
    for (volatile int i = 0; i < 100; i++) {
        cl_event event = NEW_EVENT(gpu);
        inspect(event, i % 40 == 7);
        CHECK(clReleaseEvent(event));
    }
    gpu_close(gpu);
}
