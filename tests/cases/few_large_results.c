/*
 * Each step keeps its result, and only the end of main frees them.
 * finds: hoard 300 cl_mem at fault bytes=314572800 trend="growing"
 */
#include "opencl_setup.h"

enum {
    STEPS = 300
};

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_mem results[STEPS];
    int count = 0;
    for (int step = 0; step < STEPS; step++) {
        results[count++] = NEW_BUFFER(gpu, 1 << 20); // <- fault
        if (REPAIRED)
            CHECK(clReleaseMemObject(results[--count]));
    }
    while (count)
        CHECK(clReleaseMemObject(results[--count]));
    gpu_close(gpu);
}
