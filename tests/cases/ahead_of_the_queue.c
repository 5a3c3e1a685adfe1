/*
 * Each buffer is released at once, but the program never waits for the commands that use them.
 * finds: hoard 80 cl_mem at fault bytes=335544320 backlog=true help=wait
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    for (int i = 0; i < 80; i++) {
        cl_mem buffer = NEW_BUFFER(gpu, 4 << 20); // <- fault
        CHECK(clEnqueueFillBuffer(gpu.queue, buffer, &i, sizeof i, 0, 64, 0, NULL, NULL));
        CHECK(clReleaseMemObject(buffer));
        if (REPAIRED && i % 8 == 7)
            CHECK(clFinish(gpu.queue));
    }
    gpu_close(gpu);
}
