/*
 * Calls through a handle's own table count once, and mix with those through the loader.
 * finds: leak 1 cl_mem at fault bytes=32
 */
#include "opencl_setup.h"

#include <CL/cl_icd.h>

#define TABLE(handle) (*(cl_icd_dispatch **)(handle))

int main(void)
{
    cl_int (*release)(cl_mem) = TABLE(gpu_find().platform)->clReleaseMemObject;
    struct gpu gpu = gpu_open();
    cl_mem first = NEW_BUFFER(gpu, 16);
    CHECK(TABLE(first)->clRetainMemObject(first));
    CHECK(clReleaseMemObject(first));
    CHECK(release(first));
    cl_mem second = TABLE(gpu.context)->clCreateBuffer(gpu.context, 0, 32, NULL, NULL); // <- fault
    if (REPAIRED)
        CHECK(clReleaseMemObject(second));
    gpu_close(gpu);
}
