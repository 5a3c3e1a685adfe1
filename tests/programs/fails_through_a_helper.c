/* Two error paths each lose three events. Every buffer that can fail comes from one helper. */
#include "opencl_setup.h"

static struct gpu gpu;

static cl_mem make(void)
{
    return clCreateBuffer(gpu.context, 0, 64, NULL, NULL);
}

static void release(cl_event *events)
{
    for (int i = 0; i < 3; i++)
        CHECK(clReleaseEvent(events[i]));
}

static void try_twice(cl_event *events)
{
    cl_mem first = make();
    if (first)
        CHECK(clReleaseMemObject(first));
    cl_mem second = make();
    if (second)
        CHECK(clReleaseMemObject(second));
    if (REPAIRED || (first && second))
        release(events);
}

int main(void)
{
    gpu = gpu_open();
    cl_event inputs[3], outputs[3];
    inputs[0] = NEW_EVENT(gpu);
    inputs[1] = NEW_EVENT(gpu);
    inputs[2] = NEW_EVENT(gpu);
    try_twice(inputs);
    outputs[0] = NEW_EVENT(gpu);
    outputs[1] = NEW_EVENT(gpu);
    outputs[2] = NEW_EVENT(gpu);
    try_twice(outputs);
    gpu_close(gpu);
}
