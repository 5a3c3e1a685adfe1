/* Uses a buffer after releasing it. See docs/crashes.md. */
#include "device.h"

int main(void)
{
    char pixels[64] = {0};
    open_device();
    cl_mem frame = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof pixels, NULL, NULL);
    clReleaseMemObject(frame);
    clEnqueueWriteBuffer(queue, frame, CL_TRUE, 0, sizeof pixels, pixels, 0, NULL, NULL);
    close_device();
    return 0;
}
