/*
 * Few buffers pass the budget, and many small ones from another line do not.
 * options: --max-live cl_mem=20MiB
 * finds: limit 11 cl_mem at fault bytes=25166336
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    cl_mem buffers[11];
    int count = 0;
    while (count < 8)
        buffers[count++] = NEW_BUFFER(gpu, 64);
    for (volatile int i = 0; i < (REPAIRED ? 2 : 3); i++)
        buffers[count++] = NEW_BUFFER(gpu, 8 << 20); // <- fault
    while (count)
        CHECK(clReleaseMemObject(buffers[--count]));
    gpu_close(gpu);
}
