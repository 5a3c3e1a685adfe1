/* Leaks one event when loaded, and one each time it is called. PADDING changes its frames. */
#include "opencl_setup.h"

#include <dlfcn.h>

#ifndef PADDING
#define PADDING 16
#endif

__attribute__((constructor)) static void on_load(void)
{
    struct gpu gpu = gpu_open();
    REQUIRE(NEW_EVENT(gpu)); // <- constructor
    gpu_close(gpu);
}

void plugin_run(void)
{
    volatile char padding[PADDING];
    padding[0] = 0;
    struct gpu gpu = gpu_open();
    REQUIRE(NEW_EVENT(gpu)); // <- fault
    __typeof__(&clCreateUserEvent) looked_up = dlsym(RTLD_DEFAULT, "clCreateUserEvent");
    REQUIRE(looked_up && looked_up(gpu.context, NULL)); // <- lookup
    gpu_close(gpu);
}
