/* A library whose destructor releases what its constructor made. */
#include "opencl_setup.h"

static struct gpu gpu;

/* Registered this early, it runs even after the destructors. */
static void release_last(int status, void *event)
{
    clReleaseEvent(event);
}

__attribute__((constructor)) static void open_early(void)
{
    gpu = gpu_open();
    CHECK(on_exit(release_last, NEW_EVENT(gpu)));
}

__attribute__((destructor)) static void close_late(void)
{
    gpu_close(gpu);
}
