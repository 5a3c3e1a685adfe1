/*
 * One function gives back every reference. The leaked handles alone had the retain next to it.
 * finds: leak 5 cl_event at fault confidence="likely"
 */
#include "opencl_setup.h"

static __attribute__((noinline)) void finish(cl_event event, int owners, int is_traced)
{
    if (is_traced && !REPAIRED)
        CHECK(clRetainEvent(event)); // <- fault
    for (volatile int i = 0; i < owners; i++)
        CHECK(clReleaseEvent(event));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    for (volatile int i = 0; i < 25; i++) {
        cl_event event = NEW_EVENT(gpu);
        int is_shared = i % 2;
        if (is_shared)
            CHECK(clRetainEvent(event));
        finish(event, 1 + is_shared, i % 5 == 0);
    }
    gpu_close(gpu);
}
