/*
 * Every fourth event misses its release. A variable still holds the last of them.
 * finds: leak 50 cl_event at fault
 */
#include "opencl_setup.h"

static cl_event volatile latest;

int main(void)
{
    struct gpu gpu = gpu_open();
    for (volatile int i = 0; i < 200; i++) {
        latest = NEW_EVENT(gpu); // <- fault
        if (i % 4 != 3 || REPAIRED)
            CHECK(clReleaseEvent(latest)); // <- usual
    }
    gpu_close(gpu);
}
