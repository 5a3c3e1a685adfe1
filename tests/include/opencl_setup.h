/* What every OpenCL test program starts from. Calls are macros so that findings name their user. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "check.h"

#include <CL/cl.h>
#include <CL/cl_ext.h>

#define KERNEL_SOURCE                                                  \
    "kernel void fill(global int *out, ulong value) { *out = value; }" \
    "kernel void clear(global int *out) { *out = 0; }"

struct gpu {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
};

static inline struct gpu gpu_find(void)
{
    struct gpu gpu = {NULL, NULL, NULL, NULL};
    CHECK(clGetPlatformIDs(1, &gpu.platform, NULL));
    CHECK(clGetDeviceIDs(gpu.platform, CL_DEVICE_TYPE_ALL, 1, &gpu.device, NULL));
    return gpu;
}

static inline struct gpu gpu_open(void)
{
    struct gpu gpu = gpu_find();
    gpu.context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, NULL);
    gpu.queue = clCreateCommandQueueWithProperties(gpu.context, gpu.device, NULL, NULL);
    REQUIRE(gpu.context && gpu.queue);
    return gpu;
}

static inline void gpu_close(struct gpu gpu)
{
    CHECK(clFinish(gpu.queue));
    CHECK(clReleaseCommandQueue(gpu.queue));
    CHECK(clReleaseContext(gpu.context));
}

static inline cl_program gpu_build(struct gpu gpu)
{
    const char *source = KERNEL_SOURCE;
    cl_program program = clCreateProgramWithSource(gpu.context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &gpu.device, "-cl-kernel-arg-info", NULL, NULL));
    return program;
}

#define NEW_BUFFER(gpu, bytes) clCreateBuffer((gpu).context, CL_MEM_READ_WRITE, bytes, NULL, NULL)
#define NEW_EVENT(gpu) clCreateUserEvent((gpu).context, NULL)
