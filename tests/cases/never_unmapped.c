/*
 * One pointer is mapped many times over. One caller unmaps; the other, and an image's, never do.
 * finds: leak 5 cl_mapping at peek bytes=320 pins=cl_mem:1,cl_context:1 help=UnmapMemObject
 * finds: leak 1 cl_mapping at image bytes=1024
 */
#include "opencl_setup.h"

static struct gpu gpu;
static cl_mem buffer;

static void unmap(cl_mem memory, void *pointer)
{
    CHECK(clEnqueueUnmapMemObject(gpu.queue, memory, pointer, 0, NULL, NULL));
}

#define MAP(bytes) clEnqueueMapBuffer(gpu.queue, buffer, 1, CL_MAP_READ, 0, bytes, 0, 0, 0, 0)
#define MAP_IMAGE(image, ...) clEnqueueMapImage(gpu.queue, image, 1, 1, __VA_ARGS__, 0, 0, 0, 0, 0)

static __attribute__((noinline)) void peek(void)
{
    void *pointer = MAP(64); // <- peek
    REQUIRE(pointer);
    if (REPAIRED)
        unmap(buffer, pointer);
}

static __attribute__((noinline)) void read_all(void)
{
    void *pointer = MAP(4096);
    peek();
    CHECK(clEnqueueUnmapMemObject(gpu.queue, buffer, pointer, 0, NULL, NULL));
}

int main(void)
{
    gpu = gpu_open();
    buffer = NEW_BUFFER(gpu, 4096);
    for (volatile int i = 0; i < 5; i++)
        read_all();
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_mem image = clCreateImage2D(gpu.context, 0, &format, 64, 4, 0, NULL, NULL);
    size_t at[] = {0, 0, 0}, size[] = {64, 4, 1}, row;
    void *rows = MAP_IMAGE(image, at, size, &row); // <- image
    if (REPAIRED)
        unmap(image, rows);
    CHECK(clReleaseMemObject(image) | clReleaseMemObject(buffer));
    gpu_close(gpu);
}
