/* usage: several_routes ROUTE HOARDED LEAKED. Holds events from one line, by one of two callers. */
#include "opencl_setup.h"

static cl_event events[2000];

static __attribute__((noinline)) void hoard(struct gpu gpu, long count)
{
    for (long i = 0; i < count; i++)
        events[i] = NEW_EVENT(gpu);
    for (long i = 0; i < count; i++)
        CHECK(clReleaseEvent(events[i]));
}

int main(int count, char **arguments)
{
    REQUIRE(count == 4);
    struct gpu gpu = gpu_open();
    long hoarded = strtol(arguments[2], NULL, 10);
    if (arguments[1][0] == 'a')
        hoard(gpu, hoarded); // <- route a
    else
        hoard(gpu, hoarded + 1); // <- route b
    for (long i = strtol(arguments[3], NULL, 10); i > 0; i--)
        REQUIRE(NEW_EVENT(gpu));
    gpu_close(gpu);
}
