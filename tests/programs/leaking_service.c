/* Leaks 100 events and a buffer for each byte that it reads, and answers with a dot. */
#include "opencl_setup.h"

static void serve(struct gpu gpu)
{
    for (int i = 0; i < 100; i++)
        REQUIRE(NEW_EVENT(gpu)); // <- fault
    REQUIRE(NEW_BUFFER(gpu, 1024));
}

int main(void)
{
    struct gpu gpu = gpu_open();
    while (getchar() != EOF) {
        serve(gpu);
        CHECK(putchar('.') == EOF || fflush(stdout));
    }
}
