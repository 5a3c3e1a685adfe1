/* Loses memory from drivers/sycl_with_its_runtime.c; or, with an argument, uses only OpenCL. */
#include "opencl_setup.h"

void *malloc_device(size_t bytes);

int main(int count, char **words)
{
    if (count > 1)
        gpu_close(gpu_open());
    else
        REQUIRE(malloc_device(64));
}
