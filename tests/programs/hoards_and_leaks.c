/* usage: hoards_and_leaks MADE KEPT [kill]. */
#include "opencl_setup.h"

#include <signal.h>

static cl_event events[2000];

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    long made = strtol(arguments[1], NULL, 10);
    for (long i = 0; i < made; i++)
        events[i] = NEW_EVENT(gpu);
    for (long i = strtol(arguments[2], NULL, 10); i < made; i++)
        CHECK(clReleaseEvent(events[i]));
    gpu_close(gpu);
    if (count > 3)
        raise(SIGKILL);
}
