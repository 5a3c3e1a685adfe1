/* A small OpenCL program with a leak, for `make demo`. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

static void unmap(cl_command_queue queue, void *shared)
{
    cl_event done;
    clEnqueueSVMUnmap(queue, shared, 0, NULL, &done); // <- leaks
}

static int read_back(cl_command_queue queue, int *shared)
{
    cl_event mapped; /* PoCL 6.0 forgets a map that has no event, and then crashes in the unmap */
    clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, sizeof *shared, 0, NULL, &mapped);
    clReleaseEvent(mapped);
    int value = *shared;
    unmap(queue, shared);
    return value;
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
        fputs("demo: no OpenCL device; install pocl-opencl-icd\n", stderr);
        return 1;
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof *shared, 0);
    if (!shared) {
        fputs("demo: this device has no shared virtual memory\n", stderr);
        return 1;
    }

    for (int i = 0; i < 17335; i++)
        read_back(queue, shared);

    clFinish(queue);
    clSVMFree(context, shared);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
