/* Leaks as many user events as its argument says. */
#include "opencl_setup.h"

static inline __attribute__((always_inline)) void make_event(struct gpu gpu)
{
    REQUIRE(NEW_EVENT(gpu)); // <- fault
}

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    for (long i = count > 1 ? strtol(arguments[1], NULL, 10) : 1; i > 0; i--)
        make_event(gpu); // <- caller
    gpu_close(gpu);
    puts("done");
    return count > 2 ? (int)strtol(arguments[2], NULL, 10) : 0;
}
