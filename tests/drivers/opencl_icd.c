/* An installable OpenCL driver that only hands out objects, for a real loader on an emulated
 * machine. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch table;
static const cl_icd_dispatch *platform = &table, *device = &table;

static void *create(void)
{
    const cl_icd_dispatch **object = malloc(sizeof *object);
    *object = &table;
    return object;
}

static cl_int succeed(void)
{
    return CL_SUCCESS;
}

static cl_int give_one(void *object, void **list, cl_uint *count)
{
    if (list)
        *list = object;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int list_devices(void *unused, cl_device_type type, cl_uint room, void **list,
                           cl_uint *count)
{
    return give_one(&device, list, count);
}

static cl_int describe(void *unused, cl_platform_info name, size_t room, void *value, size_t *size)
{
    const char *text = name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "OpenCL 3.0 stand-in";
    if (value)
        memcpy(value, text, strlen(text) + 1);
    if (size)
        *size = strlen(text) + 1;
    return CL_SUCCESS;
}

static cl_int enqueue(void *queue, cl_uint count, void *waits, void **event)
{
    return give_one(event ? create() : NULL, event, NULL);
}

static cl_int list_platforms(cl_uint room, void **list, cl_uint *count)
{
    return give_one(&platform, list, count);
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)list_platforms
           : strcmp(name, "clGetPlatformInfo") == 0    ? (void *)describe
                                                       : NULL;
}

static cl_icd_dispatch table = {
    .clGetPlatformInfo = (void *)describe,
    .clGetDeviceIDs = (void *)list_devices,
    .clCreateContext = (void *)create,
    .clCreateCommandQueue = (void *)create,
    .clCreateCommandQueueWithProperties = (void *)create,
    .clCreateBuffer = (void *)create,
    .clCreateUserEvent = (void *)create,
    .clEnqueueMarkerWithWaitList = (void *)enqueue,
    .clEnqueueBarrierWithWaitList = (void *)enqueue,
    .clRetainContext = (void *)succeed,
    .clRetainCommandQueue = (void *)succeed,
    .clRetainMemObject = (void *)succeed,
    .clRetainEvent = (void *)succeed,
    .clReleaseContext = (void *)succeed,
    .clReleaseCommandQueue = (void *)succeed,
    .clReleaseMemObject = (void *)succeed,
    .clReleaseEvent = (void *)succeed,
    .clSetUserEventStatus = (void *)succeed,
    .clWaitForEvents = (void *)succeed,
    .clFinish = (void *)succeed,
};
