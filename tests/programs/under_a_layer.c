/* Makes an event, and releases it as often as its argument says. */
#include "opencl_setup.h"

#include <CL/cl_layer.h>
#include <dlfcn.h>

#ifdef CALLS_LAYER_ITSELF
/* As a static loader does, so that only the layer's calls reach the driver. */
static cl_event create_event(cl_context context, cl_int *status)
{
    pfn_clInitLayer start = dlsym(dlopen(getenv("LAYER_FILE"), RTLD_NOW), "clInitLayer");
    const cl_icd_dispatch *layer;
    cl_uint count;
    CHECK(start(sizeof *layer / sizeof(void *), *(cl_icd_dispatch **)context, &count, &layer));
    return layer->clCreateUserEvent(context, status);
}
#define clCreateUserEvent create_event
#endif

static __attribute__((noinline)) void work(struct gpu gpu, int releases)
{
    cl_event event = NEW_EVENT(gpu); // <- made
    while (releases--)
        clReleaseEvent(event); // <- released
}

int main(int count, char **words)
{
    struct gpu gpu = gpu_open();
    work(gpu, atoi(words[1]));
    gpu_close(gpu);
}
