/* Works as OpenCL's loader does when it is linked statically. $DRIVER is the library to open. */
#include "opencl_setup.h"

#include <CL/cl_icd.h>
#include <dlfcn.h>

static void *(*find)(cl_platform_id platform, const char *name);

/* Since cl_khr_icd 2.0 a loader may ask for each function, and leave the driver's table alone. */
#ifdef ASKS_BY_NAME
#define FUNCTION(handle, name) ((__typeof__(name) *)find(NULL, #name))
#else
#define FUNCTION(handle, name) (*(cl_icd_dispatch **)(handle))->name
#endif
#define FORWARD(result, name, handle, parameters, ...) \
    result name parameters                             \
    {                                                  \
        return FUNCTION(handle, name)(__VA_ARGS__);    \
    }

cl_int clGetPlatformIDs(cl_uint most, cl_platform_id *platforms, cl_uint *count)
{
    void *(*look_up)(const char *) =
        dlsym(dlopen(getenv("DRIVER"), RTLD_NOW), "clGetExtensionFunctionAddress");
    find = look_up("clIcdGetFunctionAddressForPlatformKHR");
    return ((clIcdGetPlatformIDsKHR_fn)look_up("clIcdGetPlatformIDsKHR"))(most, platforms, count);
}

typedef void notify(const char *, const void *, size_t, void *);

/* clang-format off */
FORWARD(cl_int, clGetDeviceIDs, p, (cl_platform_id p, cl_device_type t, cl_uint m, cl_device_id *d, cl_uint *n), p, t, m, d, n)
FORWARD(cl_context, clCreateContext, *d, (const cl_context_properties *p, cl_uint n, const cl_device_id *d, notify *f, void *u, cl_int *e), p, n, d, f, u, e)
FORWARD(cl_command_queue, clCreateCommandQueueWithProperties, c, (cl_context c, cl_device_id d, const cl_queue_properties *p, cl_int *e), c, d, p, e)
FORWARD(cl_event, clCreateUserEvent, c, (cl_context c, cl_int *e), c, e)
FORWARD(cl_int, clFinish, q, (cl_command_queue q), q)
FORWARD(cl_int, clReleaseEvent, e, (cl_event e), e)
FORWARD(cl_int, clReleaseCommandQueue, q, (cl_command_queue q), q)
FORWARD(cl_int, clReleaseContext, c, (cl_context c), c)
/* clang-format on */
