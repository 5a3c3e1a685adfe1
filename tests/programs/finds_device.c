/* Finds a device, and does nothing with it. */
#include "opencl_setup.h"

int main(void)
{
    gpu_find();
}
