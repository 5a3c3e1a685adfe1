/* Makes handles in the less usual ways, fails some calls, and releases all unless given an
 * argument. */
#include "opencl_setup.h"

static void fail_some_calls(struct gpu gpu, cl_mem buffer)
{
    cl_event untouched = (cl_event)&gpu;
    cl_int status;
    REQUIRE(!NEW_BUFFER(gpu, 0));
    REQUIRE(
        clEnqueueReadBuffer(gpu.queue, buffer, CL_TRUE, 1 << 20, 4, &status, 0, NULL, &untouched));
    REQUIRE(!clEnqueueMapBuffer(gpu.queue, buffer, CL_TRUE, CL_MAP_READ, 1 << 20, 4, 0, NULL,
                                &untouched, &status));
    REQUIRE(clRetainEvent(NULL) && clReleaseEvent(NULL));
}

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    cl_program program = gpu_build(gpu);
    cl_kernel kernels[8] = {[2] = (cl_kernel)&gpu};
    CHECK(clCreateKernelsInProgram(program, 8, kernels, NULL));
    cl_sampler sampler =
        clCreateSampler(gpu.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, NULL);
    cl_mem buffer = NEW_BUFFER(gpu, 64);
    cl_event mapped;
    void *view =
        clEnqueueMapBuffer(gpu.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, &mapped, NULL);
    CHECK(clEnqueueUnmapMemObject(gpu.queue, buffer, view, 0, NULL, NULL));

    const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
    cl_device_id parts[4] = {[1] = (cl_device_id)&gpu};
    CHECK(clCreateSubDevices(gpu.device, one_unit, 4, parts, NULL));
    CHECK(clRetainDevice(gpu.device));
    fail_some_calls(gpu, buffer);
    CHECK(clFinish(gpu.queue));
    if (count > 1)
        return 0;

    CHECK(clReleaseDevice(parts[0]) || clReleaseEvent(mapped) || clReleaseMemObject(buffer));
    CHECK(clReleaseSampler(sampler) || clReleaseKernel(kernels[0]) || clReleaseKernel(kernels[1]));
    CHECK(clReleaseProgram(program));
    gpu_close(gpu);
}
