/* Prints the name of the device that the test programs will use. */
#include "opencl_setup.h"

int main(void)
{
    char name[256];
    CHECK(clGetDeviceInfo(gpu_find().device, CL_DEVICE_NAME, sizeof name, name, NULL));
    puts(name);
}
