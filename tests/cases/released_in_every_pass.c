/*
 * A context is created once, and released in each pass of a loop.
 * options: --quarantine 16
 * finds: use-after-release 2 cl_context at fault released=release created=created
 * finds: over-release 2 cl_context at release
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_find();
    cl_context context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, NULL); // <- created
    for (volatile int pass = 0; pass < 3; pass++) {
        CHECK(clReleaseMemObject(clCreateBuffer(context, 0, 64, NULL, NULL))); // <- fault
        if (!REPAIRED || pass == 2)
            CHECK(clReleaseContext(context)); // <- release
    }
}
