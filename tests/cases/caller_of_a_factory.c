/*
 * Most buffers from a shared helper end well, so the line to fix is in the caller whose do not.
 * finds: leak 2 cl_mem at fault
 */
#include "opencl_setup.h"

static struct gpu gpu;

static __attribute__((noinline)) cl_mem make_buffer(void)
{
    cl_mem buffer = NEW_BUFFER(gpu, 64);
    REQUIRE(buffer);
    return buffer;
}

static __attribute__((noinline)) void test_copy(void)
{
    CHECK(clReleaseMemObject(make_buffer()));
}

static __attribute__((noinline)) void test_fill(void)
{
    cl_mem buffer = make_buffer(); // <- fault
    CHECK(clFinish(gpu.queue));
    if (REPAIRED)
        CHECK(clReleaseMemObject(buffer));
}

int main(void)
{
    gpu = gpu_open();
    for (volatile int i = 0; i < 10; i++)
        test_copy();
    for (volatile int i = 0; i < 2; i++)
        test_fill();
    gpu_close(gpu);
}
