/*
 * One stray retain hides among a million balanced ones.
 * options: --max-ledger 1 --verify-stacks=0
 * finds: leak 1 cl_mem at fault
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_mem buffer = NEW_BUFFER(gpu, 64);
    for (int i = 0; i < 1000000; i++) {
        CHECK(clRetainMemObject(buffer));
        if (i == 654321 && !REPAIRED)
            CHECK(clRetainMemObject(buffer)); // <- fault
        CHECK(clReleaseMemObject(buffer));
    }
    CHECK(clReleaseMemObject(buffer));
    gpu_close(gpu);
}
