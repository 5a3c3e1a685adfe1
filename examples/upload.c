/* Uploads 100 frames, and leaks an event for each. See docs/getting-started.md. */
#include "device.h"

static char pixels[4096];

static void upload(cl_mem frame)
{
    cl_event done;
    clEnqueueWriteBuffer(queue, frame, CL_FALSE, 0, sizeof pixels, pixels, 0, NULL, &done);
    clWaitForEvents(1, &done);
}

int main(void)
{
    open_device();
    cl_mem frame = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof pixels, NULL, NULL);
    for (int i = 0; i < 100; i++)
        upload(frame);
    clReleaseMemObject(frame);
    close_device();
    return 0;
}
