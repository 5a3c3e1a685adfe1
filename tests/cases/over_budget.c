/*
 * Two sites together pass a budget, and the larger is named.
 * options: --max-live cl_event=100
 * finds: limit 130 cl_event at fault
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_event events[130];
    int count = 0;
    while (count < 30)
        events[count++] = NEW_EVENT(gpu);
    while (count < (REPAIRED ? 100 : 130))
        events[count++] = NEW_EVENT(gpu); // <- fault
    while (count > 0)
        CHECK(clReleaseEvent(events[--count]));
    gpu_close(gpu);
}
