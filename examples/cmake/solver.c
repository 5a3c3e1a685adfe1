#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <string.h>

static void warm_up(cl_context context)
{
    clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL); // the old leak
}

static void solve(cl_context context)
{
    cl_event ready = clCreateUserEvent(context, NULL);
    clReleaseEvent(ready);
}

int main(int count, char **arguments)
{
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    if (!context || count != 2)
        return 1;
    if (strcmp(arguments[1], "warm_up") == 0)
        warm_up(context);
    else
        solve(context);
    return clReleaseContext(context);
}
