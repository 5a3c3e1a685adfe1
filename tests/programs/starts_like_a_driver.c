/*
 * Two structures hold an event each. One is the program's, and starts with a platform. The other
 * starts with a dispatch table, as the driver's own objects do.
 */
#include "opencl_setup.h"

struct holder {
    void *first;
    cl_event event;
};

static struct holder *volatile programs, *volatile drivers;

static void fill(struct gpu gpu)
{
    programs = malloc(sizeof *programs);
    drivers = malloc(sizeof *drivers);
    programs->first = gpu.platform;
    drivers->first = *(void **)gpu.platform;
    programs->event = NEW_EVENT(gpu); // <- held
    drivers->event = NEW_EVENT(gpu);  // <- lost
}

int main(void)
{
    struct gpu gpu = gpu_open();
    fill(gpu);
    gpu_close(gpu);
}
