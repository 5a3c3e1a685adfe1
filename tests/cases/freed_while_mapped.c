/*
 * Shared memory is mapped for each frame, and freed with no unmap.
 * finds: leak 3 cl_mapping at fault bytes=768 parent-destroyed=free help=clEnqueueSVMUnmap
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    for (volatile int frame = 0; frame < 3; frame++) {
        void *pixels = clSVMAlloc(gpu.context, CL_MEM_READ_WRITE, 256, 0);
        CHECK(clEnqueueSVMMap(gpu.queue, 1, CL_MAP_READ, pixels, 256, 0, NULL, NULL)); // <- fault
        if (REPAIRED)
            CHECK(clEnqueueSVMUnmap(gpu.queue, pixels, 0, NULL, NULL) | clFinish(gpu.queue));
        clSVMFree(gpu.context, pixels); // <- free
    }
    gpu_close(gpu);
}
