/* Leaks through functions that leave no frame at -O2. */
#include "opencl_setup.h"

#define KEPT_APART __attribute__((noinline))

KEPT_APART cl_int hold(cl_event event)
{
    return clRetainEvent(event); // <- fault
}

KEPT_APART cl_int share(cl_event event)
{
    return hold(event); // <- middle
}

KEPT_APART cl_int hold_either(cl_mem first, cl_mem second, int *choice)
{
    if (*choice)
        return clRetainMemObject(first); // <- either
    *choice = clGetMemObjectInfo(first, CL_MEM_SIZE, 0, NULL, NULL);
    return clRetainMemObject(second); // <- or
}

int main(int count, char **words)
{
    (void)words;
    struct gpu gpu = gpu_open();
    cl_event event = NEW_EVENT(gpu);
    CHECK(share(event)); // <- outer
    CHECK(clReleaseEvent(event));
    cl_mem buffer = NEW_BUFFER(gpu, 64);
    CHECK(hold_either(buffer, buffer, &count));
    CHECK(clReleaseMemObject(buffer));
    gpu_close(gpu);
}
