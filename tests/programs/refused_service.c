/* Is refused a buffer under a limit of its own, prints a dot, and waits for its input to end. */
#include "opencl_setup.h"

#include <sys/resource.h>

int main(void)
{
    struct gpu gpu = gpu_open();
    REQUIRE(NEW_BUFFER(gpu, 4096));
    CHECK(setrlimit(RLIMIT_DATA, &(struct rlimit){100 << 20, RLIM_INFINITY}));
    cl_mem_flags at_once = CL_MEM_ALLOC_HOST_PTR;
    REQUIRE(!clCreateBuffer(gpu.context, at_once, 120 << 20, NULL, NULL)); // <- fault
    CHECK(putchar('.') == EOF || fflush(stdout));
    getchar();
}
