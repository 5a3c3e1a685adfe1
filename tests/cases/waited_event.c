/*
 * An event is waited for, as though that freed it.
 * finds: leak 1 cl_event at fault help=waiting growing=false
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_event done;
    CHECK(clEnqueueMarkerWithWaitList(gpu.queue, 0, NULL, &done)); // <- fault
    CHECK(clWaitForEvents(1, &done));
    if (REPAIRED)
        CHECK(clReleaseEvent(done));
    gpu_close(gpu);
}
