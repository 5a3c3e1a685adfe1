/*
 * A library routine orders two commands by an event of its own, and forgets it.
 * finds: leak 3 cl_event at fault caller=user
 */
#include "opencl_setup.h"

static void library_solve(cl_command_queue queue, cl_kernel kernel)
{
    cl_event first_done;
    CHECK(clEnqueueTask(queue, kernel, 0, NULL, &first_done)); // <- fault
    CHECK(clEnqueueTask(queue, kernel, 1, &first_done, NULL));
    if (REPAIRED)
        CHECK(clReleaseEvent(first_done));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_program program = gpu_build(gpu);
    cl_kernel kernel = clCreateKernel(program, "clear", NULL);
    cl_mem buffer = NEW_BUFFER(gpu, 4);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    for (int i = 0; i < 3; i++)
        library_solve(gpu.queue, kernel); // <- user
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseProgram(program));
    gpu_close(gpu);
}
