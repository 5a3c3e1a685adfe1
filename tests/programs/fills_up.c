/* usage: fills_up SHAPE. Correct programs that hold many buffers, and one that holds them in
 * batches. */
#include "opencl_setup.h"

#include <string.h>
#include <unistd.h>

enum {
    MOST = 1200
};

#define IS(name) (strcmp(arguments[1], name) == 0)

static struct gpu gpu;
static cl_mem buffers[MOST];

static __attribute__((noinline)) void load(int count, bool is_written)
{
    for (int i = 0; i < count; i++) {
        buffers[i] = NEW_BUFFER(gpu, 1 << 20);
        if (is_written)
            CHECK(clEnqueueWriteBuffer(gpu.queue, buffers[i], CL_TRUE, 0, 4, &i, 0, NULL, NULL));
    }
}

static void use(int count)
{
    for (int i = 0; i < count; i++)
        CHECK(clEnqueueReadBuffer(gpu.queue, buffers[i], CL_TRUE, 0, 4, &(int){0}, 0, NULL, NULL));
}

static void drop(int count)
{
    for (int i = 0; i < count; i++)
        CHECK(clReleaseMemObject(buffers[i]));
}

int main(int count, char **arguments)
{
    gpu = gpu_open();
    if (IS("loads-and-works") || IS("loads-and-pauses")) {
        load(MOST, IS("loads-and-works"));
        if (IS("loads-and-works"))
            use(MOST);
        else
            usleep(1500000);
        drop(MOST);
    }
    for (int size = 1; IS("larger-batches") && size <= 100; size++) {
        load(size, false);
        drop(size);
    }
    /* Each round is 2,048 operations, which any stride of samples divides or is a multiple of. */
    for (int round = 0; IS("batches") && round < 128; round++) {
        load(1024, false);
        usleep(2000);
        drop(1024);
    }
    for (int i = 0; IS("blocking-reads") && i < 400; i++) {
        load(1, false);
        use(1);
        drop(1);
    }
    gpu_close(gpu);
}
