/*
 * A handle from an extension function, which the program has to look up.
 * not-on-intel: it has no command buffers
 * finds: leak 1 cl_command_buffer at fault pins=cl_command_queue:1,cl_context:1
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    void *(*create)(cl_uint, cl_command_queue *, void *, cl_int *) =
        clGetExtensionFunctionAddressForPlatform(gpu.platform, "clCreateCommandBufferKHR");
    cl_int (*release)(void *) =
        clGetExtensionFunctionAddressForPlatform(gpu.platform, "clReleaseCommandBufferKHR");
    REQUIRE(create && release);
    void *commands = create(1, &gpu.queue, NULL, NULL); // <- fault
    if (REPAIRED)
        CHECK(release(commands));
    gpu_close(gpu);
}
