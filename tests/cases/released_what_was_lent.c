/*
 * A wrapper releases a context that a query only lent it.
 * options: --quarantine 16
 * finds: over-release 1 cl_context at fault lent=lent released-again=owner help=lends
 */
#include "opencl_setup.h"

static void describe_queue(cl_command_queue queue)
{
    cl_context context;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL); // <- lent
    if (REPAIRED)
        CHECK(clRetainContext(context));
    CHECK(clReleaseContext(context)); // <- fault
}

int main(void)
{
    struct gpu gpu = gpu_find();
    cl_context context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, gpu.device, 0, NULL);
    describe_queue(queue);
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context)); // <- owner
}
