/* A service with a steady cache and a slow leak behind one helper. usage: ... MILLISECONDS */
#include "opencl_setup.h"

#include <unistd.h>

static struct gpu gpu;
static cl_mem cache[300];

static cl_mem make_buffer(void)
{
    return NEW_BUFFER(gpu, 64);
}

static void refresh_cache(size_t slot)
{
    if (cache[slot])
        CHECK(clReleaseMemObject(cache[slot]));
    cache[slot] = make_buffer();
}

static void serve_request(void)
{
    REQUIRE(make_buffer()); // <- fault
    CHECK(clRetainContext(gpu.context));
}

int main(int count, char **arguments)
{
    REQUIRE(count == 2);
    gpu = gpu_open();
    for (size_t slot = 0; slot < 300; slot++)
        refresh_cache(slot);
    for (size_t round = 0;; round++) {
        refresh_cache(round % 10);
        serve_request();
        CHECK(write(STDOUT_FILENO, ".", 1) != 1);
        usleep(1000 * (useconds_t)strtol(arguments[1], NULL, 10));
    }
}
