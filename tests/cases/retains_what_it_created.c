/*
 * A wrapper retains a handle that it has only just created, and so already owns.
 * finds: leak 5 cl_mem at fault bytes=320
 */
#include "opencl_setup.h"

static cl_mem wrapper_new(struct gpu gpu)
{
    cl_mem memory = NEW_BUFFER(gpu, 64);
    if (!REPAIRED)
        CHECK(clRetainMemObject(memory)); // <- fault
    return memory;
}

static void wrapper_free(cl_mem memory)
{
    CHECK(clReleaseMemObject(memory));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    for (volatile int i = 0; i < 5; i++)
        wrapper_free(wrapper_new(gpu));
    gpu_close(gpu);
}
