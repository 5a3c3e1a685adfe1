/*
 * One variable is given five programs, and only the last is released.
 * finds: leak 4 cl_program at fault pins=cl_context:1
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    const char *source = KERNEL_SOURCE;
    cl_program program = NULL;
    for (int i = 0; i < 5; i++) {
        if (REPAIRED && program)
            CHECK(clReleaseProgram(program));
        program = clCreateProgramWithSource(gpu.context, 1, &source, NULL, NULL); // <- fault
    }
    CHECK(clReleaseProgram(program));
    gpu_close(gpu);
}
