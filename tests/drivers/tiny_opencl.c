/* Just enough of an OpenCL loader for two test programs, on a machine type that is only emulated.
 */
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
SUCCEEDS(clReleaseCommandQueue)
SUCCEEDS(clReleaseContext)
CREATES(clCreateContext)
CREATES(clCreateCommandQueueWithProperties)
CREATES(clCreateUserEvent)
CREATES(clCreateContextFromType)
