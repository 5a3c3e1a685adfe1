/* 200 distinct stacks that can fail, in a program that copes with each. */
#include "opencl_setup.h"

#define ONE clReleaseMemObject(NEW_BUFFER(gpu, 64))

/* Each depth of the recursion is another stack. */
static void descend(struct gpu gpu, int depth)
{
    ONE;
    ONE;
    ONE;
    ONE;
    ONE;
    ONE;
    if (depth > 1)
        descend(gpu, depth - 1);
}

int main(void)
{
    struct gpu gpu = gpu_open();
    descend(gpu, 33);
    gpu_close(gpu);
}
