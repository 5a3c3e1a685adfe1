/*
 * Released handles in a wait list, as a kernel's argument, bound at a launch, and as a queue.
 * options: --quarantine 16
 * finds: use-after-release 1 cl_event at list released=event
 * finds: use-after-release 1 cl_mem at launch
 * finds: use-after-release 1 cl_mem at argument
 * finds: use-after-release 1 cl_command_queue at queue
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_program program = gpu_build(gpu);
    cl_kernel kernel = clCreateKernel(program, "clear", NULL);
    cl_mem buffer = NEW_BUFFER(gpu, 4);
    cl_event event;
    CHECK(clEnqueueMarkerWithWaitList(gpu.queue, 0, NULL, &event));
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    if (REPAIRED)
        CHECK(clRetainEvent(event) || clRetainMemObject(buffer) || clRetainCommandQueue(gpu.queue));

    CHECK(clReleaseEvent(event));                                    // <- event
    CHECK(clEnqueueBarrierWithWaitList(gpu.queue, 1, &event, NULL)); // <- list
    CHECK(clReleaseMemObject(buffer));
    CHECK(clEnqueueTask(gpu.queue, kernel, 0, NULL, NULL));   // <- launch
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer)); // <- argument
    gpu_close(gpu);
    CHECK(clFinish(gpu.queue)); // <- queue

    if (REPAIRED)
        CHECK(clReleaseEvent(event) || clReleaseMemObject(buffer) ||
              clReleaseCommandQueue(gpu.queue));
    CHECK(clReleaseKernel(kernel) || clReleaseProgram(program));
}
