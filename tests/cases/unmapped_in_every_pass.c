/*
 * A buffer is mapped once, and unmapped in each pass of a loop. Nothing checks the unmap's status.
 * finds: over-release 2 cl_mapping at fault created=map released=fault help=loop
 * not-on-intel: its simulated device is not known to reject the repeat
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_mem buffer = NEW_BUFFER(gpu, 64), other = NEW_BUFFER(gpu, 64);
    void *data = clEnqueueMapBuffer(gpu.queue, buffer, 1, CL_MAP_READ, 0, 64, 0, 0, 0, 0); // <- map
    /* The driver rejects these two as well, but neither repeats an unmap. */
    REQUIRE(clEnqueueUnmapMemObject(gpu.queue, other, data, 0, NULL, NULL));
    REQUIRE(clEnqueueUnmapMemObject(gpu.queue, buffer, &gpu, 0, NULL, NULL));
    for (volatile int pass = 0; pass < 3; pass++) {
        if (!REPAIRED || pass == 2)
            clEnqueueUnmapMemObject(gpu.queue, buffer, data, 0, NULL, NULL); // <- fault
        CHECK(clFinish(gpu.queue));
    }
    CHECK(clReleaseMemObject(buffer) | clReleaseMemObject(other));
    gpu_close(gpu);
}
