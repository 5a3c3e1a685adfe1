/*
 * Finished commands sit in a ring until it wraps. All are released in the end.
 * finds: hoard 4096 cl_event at fault trend="plateau" completed=12000 help=ring
 */
#include "opencl_setup.h"

enum {
    RING = REPAIRED ? 64 : 4096
};

int main(void)
{
    struct gpu gpu = gpu_open();
    static cl_event ring[RING];
    for (int i = 0; i < 12000; i++) {
        if (ring[i % RING])
            CHECK(clReleaseEvent(ring[i % RING]));
        CHECK(clEnqueueMarkerWithWaitList(gpu.queue, 0, NULL, &ring[i % RING])); // <- fault
        if (i % 32 == 31)
            CHECK(clFinish(gpu.queue));
    }
    for (int i = 0; i < RING; i++)
        CHECK(clReleaseEvent(ring[i]));
    gpu_close(gpu);
}
