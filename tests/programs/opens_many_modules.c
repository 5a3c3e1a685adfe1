/*
 * usage: opens_many_modules FOLDER COUNT AT_ONCE. Opens FOLDER/0.so and so on, AT_ONCE at a time,
 * calls each, and closes them. With -DMODULE, the module, which leaks an event if LEAK is set.
 */
#include "opencl_setup.h"

#include <dlfcn.h>
#include <limits.h>

#ifdef MODULE
void module_run(cl_context context)
{
    cl_event event = clCreateUserEvent(context, NULL); // <- fault
    if (!getenv("LEAK"))
        clReleaseEvent(event);
}
#else
int main(int count, char **arguments)
{
    long total = strtol(arguments[2], NULL, 10), at_once = strtol(arguments[3], NULL, 10);
    void **modules = calloc((size_t)at_once, sizeof *modules);
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    for (long first = 0; first < total; first += at_once) {
        for (long i = 0; i < at_once; i++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s/%ld.so", arguments[1], first + i);
            REQUIRE(modules[i] = dlopen(path, RTLD_NOW));
            ((void (*)(cl_context))dlsym(modules[i], "module_run"))(context);
        }
        for (long i = 0; i < at_once; i++)
            CHECK(dlclose(modules[i]));
    }
    clReleaseContext(context);
    free(modules);
}
#endif
