/* Reaches OpenCL only through dlopen, and dlsym or (given a second argument) dlvsym. */
#include "opencl_setup.h"

#include <dlfcn.h>

#define FIND(name, version) \
    ((__typeof__(&(name)))(count > 2 ? dlvsym(loader, #name, version) : dlsym(loader, #name)))

int main(int count, char **arguments)
{
    void *loader = dlopen(arguments[1], RTLD_LAZY);
    REQUIRE(loader);
    cl_context context =
        FIND(clCreateContextFromType, "OPENCL_1.0")(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    REQUIRE(FIND(clCreateUserEvent, "OPENCL_1.1")(context, NULL)); // <- fault
    CHECK(FIND(clReleaseContext, "OPENCL_1.0")(context));
}
