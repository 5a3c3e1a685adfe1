/*
 * One line holds 1,300 events at once, though neither of its callers reaches 1,000.
 * finds: hoard 700 cl_event at fault
 * finds: hoard 600 cl_event at fault
 */
#include "opencl_setup.h"

static cl_event events[1300];
static int count;

static void add_events(struct gpu gpu, int wanted)
{
    for (int i = 0; i < wanted; i++)
        events[count++] = NEW_EVENT(gpu); // <- fault
}

static void release_events(void)
{
    while (count > 0)
        CHECK(clReleaseEvent(events[--count]));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    add_events(gpu, 700);
    if (REPAIRED)
        release_events();
    add_events(gpu, 600);
    release_events();
    gpu_close(gpu);
}
