/* What the programs with faults in their source share. source_faults.py explains the marks. */
#pragma once
#include <CL/cl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTES = 256
};

/* Choosing the fault at run time lets one build serve for all of them. */
__attribute__((noinline)) static bool fault(const char *name)
{
    const char *chosen = getenv("SOURCE_FAULT");
    return chosen && strcmp(chosen, name) == 0;
}

static inline void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        abort();
    }
}

static inline cl_device_id first_device(void)
{
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    return device;
}
