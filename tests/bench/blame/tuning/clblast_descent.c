/* Moves a vector towards zero, in plain C, with structures that keep their own references. */
#include "clblast.h"

#include <stdlib.h>

enum {
    N = 64
};

struct vector {
    cl_command_queue queue;
    cl_mem data;
};

static struct vector vector_new(cl_command_queue queue, float value)
{
    cl_context context;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    clRetainCommandQueue(queue);
    cl_mem data = clCreateBuffer(context, CL_MEM_READ_WRITE, N * sizeof value, NULL, NULL);
    clEnqueueFillBuffer(queue, data, &value, sizeof value, 0, N * sizeof value, 0, NULL, NULL);
    return (struct vector){queue, data};
}

static struct vector vector_share(struct vector vector)
{
    clRetainCommandQueue(vector.queue);
    clRetainMemObject(vector.data);
    return vector;
}

static void vector_free(struct vector vector)
{
    clReleaseMemObject(vector.data);
    clReleaseCommandQueue(vector.queue);
}

static float dot(struct vector x, struct vector y)
{
    struct vector result = vector_new(x.queue, 0);
    cl_event done;
    float value;
    if (CLBlastSdot(N, result.data, 0, x.data, 0, 1, y.data, 0, 1, &x.queue, &done))
        exit(1);
    clEnqueueReadBuffer(x.queue, result.data, CL_TRUE, 0, sizeof value, &value, 1, &done, NULL);
    clReleaseEvent(done);
    vector_free(result);
    return value;
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    struct vector x = vector_new(queue, 12), best = vector_share(x);
    float norm = 1;
    for (int i = 0; i < 12; i++) {
        struct vector step = vector_new(queue, 1);
        if (CLBlastSaxpy(N, -1, step.data, 0, 1, x.data, 0, 1, &queue, NULL))
            return 1;
        norm = dot(x, x);
        vector_free(best);
        best = vector_share(step);
        vector_free(step);
    }
    vector_free(best);
    vector_free(x);
    CLBlastClearCache();
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return norm != 0;
}
