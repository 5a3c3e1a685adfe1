/* OpenCL that does no work and shares nothing between threads, so all that is left is the recorder.
 */
#include <stdint.h>

static char objects[8][64];
static __thread char event[64];

#define GIVES(name, object) \
    void *name(void)        \
    {                       \
        return object;      \
    }

GIVES(clCreateContext, objects[0])
GIVES(clCreateCommandQueueWithProperties, objects[1])
GIVES(clCreateBuffer, objects[2])
GIVES(clCreateUserEvent, event)
GIVES(clGetPlatformIDs, 0)
GIVES(clGetDeviceIDs, 0)
GIVES(clReleaseEvent, 0)
GIVES(clRetainMemObject, 0)
GIVES(clReleaseMemObject, 0)
GIVES(clEnqueueFillBuffer, 0)
GIVES(clFinish, 0)

int clEnqueueMarkerWithWaitList(void *queue, uint32_t count, void *waits, void **made)
{
    *made = event;
    return 0;
}
