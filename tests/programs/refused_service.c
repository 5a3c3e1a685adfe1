/* Is refused a buffer (by --fail-at), prints a dot, and waits for its input to end. */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    REQUIRE(NEW_BUFFER(gpu, 4096));
    REQUIRE(!NEW_BUFFER(gpu, 8192)); // <- fault
    CHECK(putchar('.') == EOF || fflush(stdout));
    getchar();
}
