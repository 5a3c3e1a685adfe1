/*
 * An installable driver of cl_khr_icd 2.0, whose dispatch table has only the tags. A loader has to
 * ask it for each function by name.
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

#define TAG ((void *)0x4f50454e434c3331)

static cl_icd_dispatch table = {.clGetPlatformIDs = TAG, .clUnloadCompiler = TAG};
static struct object {
    const cl_icd_dispatch *table;
    void *loaders_data;
} platform = {&table};

static void *create(void)
{
    return memcpy(malloc(sizeof platform), &platform, sizeof platform);
}

static cl_int succeed(void)
{
    return CL_SUCCESS;
}

static cl_int list_one(cl_uint room, void **list, cl_uint *count)
{
    if (list)
        *list = &platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int list_devices(void *unused, cl_device_type type, cl_uint room, void **list,
                           cl_uint *count)
{
    return list_one(room, list, count);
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

static cl_int set_loaders_data(struct object *object, void *data)
{
    object->loaders_data = data;
    return CL_SUCCESS;
}

static void *find(void *unused, const char *name)
{
    return strcmp(name, "clGetPlatformInfo") == 0 ? (void *)describe
           : strcmp(name, "clGetDeviceIDs") == 0  ? (void *)list_devices
           : strstr(name, "clCreate")             ? (void *)create
                                                  : (void *)succeed;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0                  ? (void *)list_one
           : strcmp(name, "clIcdGetFunctionAddressForPlatformKHR") == 0 ? (void *)find
           : strcmp(name, "clIcdSetPlatformDispatchDataKHR") == 0       ? (void *)set_loaders_data
           : strcmp(name, "clGetPlatformInfo") == 0                     ? (void *)describe
                                                                        : NULL;
}
