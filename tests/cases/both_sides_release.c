/*
 * A library takes a context over without retaining it, and both sides release it.
 * options: --quarantine 16
 * finds: over-release 1 cl_context at fault released=first created=created
 */
#include "opencl_setup.h"

static cl_context library_context;

static void library_attach(cl_context context)
{
    if (REPAIRED)
        CHECK(clRetainContext(context));
    library_context = context;
}

static void library_shut_down(void)
{
    CHECK(clReleaseContext(library_context)); // <- fault
}

int main(void)
{
    struct gpu gpu = gpu_find();
    cl_context context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, NULL); // <- created
    library_attach(context);
    CHECK(clReleaseContext(context)); // <- first
    library_shut_down();
}
