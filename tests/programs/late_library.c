/* A library whose destructor releases what its constructor made. */
#include "opencl_setup.h"

static struct gpu gpu;

__attribute__((constructor)) static void open_early(void)
{
    gpu = gpu_open();
}

__attribute__((destructor)) static void close_late(void)
{
    gpu_close(gpu);
}
