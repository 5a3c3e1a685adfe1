/*
 * Each unmap asks for an event that nobody releases.
 * finds: leak 17335 cl_event at fault pins=cl_command_queue:1,cl_context:1 growing=true help=NULL
 */
#include "opencl_setup.h"

static void copy_back(cl_command_queue queue, void *shared)
{
    cl_event mapped, unmapped;
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 64, 0, NULL, &mapped));
    CHECK(clEnqueueSVMUnmap(queue, shared, 0, NULL, &unmapped)); // <- fault
    CHECK(clReleaseEvent(mapped));
    if (REPAIRED)
        CHECK(clReleaseEvent(unmapped));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    void *shared = clSVMAlloc(gpu.context, CL_MEM_READ_WRITE, 64, 0);
    for (int i = 0; i < 17335; i++)
        copy_back(gpu.queue, shared);
    CHECK(clFinish(gpu.queue));
    clSVMFree(gpu.context, shared);
    gpu_close(gpu);
}
