/* Just enough of an OpenCL loader for an emulated machine, or to measure the recorder alone. */
#include <stdlib.h>

#define SUCCEEDS(name) \
    int name(void)     \
    {                  \
        return 0;      \
    }
#define CREATES(name)     \
    void *name(void)      \
    {                     \
        return malloc(8); \
    }

SUCCEEDS(clGetExtensionFunctionAddress)
SUCCEEDS(clGetPlatformIDs)
SUCCEEDS(clGetDeviceIDs)
SUCCEEDS(clFinish)
SUCCEEDS(clRetainEvent)
SUCCEEDS(clReleaseEvent)
SUCCEEDS(clReleaseCommandQueue)
SUCCEEDS(clReleaseContext)
CREATES(clCreateContext)
CREATES(clCreateCommandQueueWithProperties)
CREATES(clCreateUserEvent)
CREATES(clCreateContextFromType)
