/*
 * Neither the queue nor the context is released, so each is a leak of its own.
 * finds: leak 1 cl_context at context
 * finds: leak 1 cl_command_queue at queue pins=
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_find();
    gpu.context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, NULL); // <- context
    gpu.queue = clCreateCommandQueue(gpu.context, gpu.device, 0, NULL);    // <- queue
    if (REPAIRED)
        gpu_close(gpu);
}
