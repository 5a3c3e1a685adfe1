/*
 * Serves a request every 20 ms until its input ends, and prints a dot after the first. The argument
 * says what grows: "host" memory, "handles" with it, or only the "start" of the run.
 */
#include "opencl_setup.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>

enum {
    STEP = 256 << 10,
    START_STEPS = 200
};

static void take_host_memory(void)
{
    REQUIRE(mmap(NULL, STEP, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
                 0) != MAP_FAILED);
}

int main(int count, char **arguments)
{
    REQUIRE(count == 2);
    struct gpu gpu = gpu_open();
    cl_mem batch[4];
    for (int i = 0; i < 4; i++)
        batch[i] = NEW_BUFFER(gpu, 1024); // <- batch
    for (int i = 1; i < 4; i++)
        CHECK(clReleaseMemObject(batch[i]));
    for (int step = 0; !step || !poll(&(struct pollfd){0, POLLIN, 0}, 1, 20); step++) {
        cl_event event = NEW_EVENT(gpu);
        if (strcmp(arguments[1], "handles") != 0)
            CHECK(clReleaseEvent(event));
        if (strcmp(arguments[1], "start") != 0 || step < START_STEPS)
            take_host_memory();
        if (!step)
            CHECK(putchar('.') == EOF || fflush(stdout));
        if (step == 2 * START_STEPS)
            break;
    }
    CHECK(clReleaseMemObject(batch[0]));
    gpu_close(gpu);
}
