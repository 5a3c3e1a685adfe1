/* A libsycl that has Unified Runtime linked in: it goes to OpenCL, and keeps a list of its memory.
 */
#include "opencl_setup.h"

static struct gpu gpu;
void *allocations[1];

void *malloc_device(size_t bytes)
{
    gpu = gpu_open();
    return allocations[0] = clSVMAlloc(gpu.context, CL_MEM_READ_WRITE, bytes, 0);
}

void free_device(void *memory)
{
    clSVMFree(gpu.context, memory);
    gpu_close(gpu);
}

/* The adapter asks OpenCL about a context that is not its own, and works elsewhere. */
void work_on_another_device(cl_context context)
{
    CHECK(clRetainContext(context));
    CHECK(clReleaseContext(context));
}
