/*
 * A buffer and its first part map to one pointer, and the unmap says which it means.
 * finds: leak 1 cl_mapping at fault bytes=16
 */
#include "opencl_setup.h"

#define MAP(memory, bytes) clEnqueueMapBuffer(gpu.queue, memory, 1, 1, 0, bytes, 0, 0, 0, 0)

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_mem whole = NEW_BUFFER(gpu, 256);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, (size_t[]){0, 16}, 0);
    void *all = MAP(whole, 256);
    void *some = MAP(part, 16); // <- fault
    CHECK(clEnqueueUnmapMemObject(gpu.queue, whole, all, 0, NULL, NULL));
    CHECK(REPAIRED && clEnqueueUnmapMemObject(gpu.queue, part, some, 0, NULL, NULL));
    CHECK(clReleaseMemObject(part) | clReleaseMemObject(whole));
    gpu_close(gpu);
}
