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
