/* usage: holds_memory batches | grows COUNT | runs-out | callbacks | backlog */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    BATCH = 1024,
};

static cl_device_id device;
static cl_context context;
static cl_mem held[BATCH];
static char host[64 * MIB];
static const cl_mem_flags copied = CL_MEM_COPY_HOST_PTR;

/* A batch is a power of two, so evenly spaced samples all fall between two batches. */
static void work_in_batches(void)
{
    for (int batch = 0; batch < 128; batch++) {
        for (int i = 0; i < BATCH; i++)
            held[i] = clCreateBuffer(context, 0, 4096, NULL, NULL); /* <- batch */
        usleep(10000);
        for (int i = 0; i < BATCH; i++)
            clReleaseMemObject(held[i]);
    }
}

static void limit_address_space(size_t more)
{
    char pages[64] = "";
    FILE *status = fopen("/proc/self/statm", "r");
    if (!status || !fgets(pages, sizeof pages, status))
        abort();
    fclose(status);
    rlim_t most = strtoul(pages, NULL, 10) * (size_t)getpagesize() + more;
    if (setrlimit(RLIMIT_AS, &(struct rlimit){most, most}) != 0)
        abort();
}

/* The scratch buffer is the one to be refused, though the results are what fills the memory. */
static int keep_results(int steps, size_t scratch_size)
{
    cl_mem weights = clCreateBuffer(context, copied, 48 * MIB, host, NULL); /* <- weights */
    int count = 0;
    for (; count < steps; count++) {
        cl_mem scratch = clCreateBuffer(context, copied, scratch_size, host, NULL); /* <- scratch */
        if (!scratch)
            break;
        clReleaseMemObject(scratch);
        held[count] = clCreateBuffer(context, copied, MIB, host, NULL); /* <- results */
        usleep(2000);
    }
    for (int i = 0; i < count; i++)
        clReleaseMemObject(held[i]);
    clReleaseMemObject(weights);
    return count < steps;
}

static void release_without_waiting(void)
{
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    for (int i = 0; i < 40; i++) {
        cl_mem buffer = clCreateBuffer(context, 0, 8 * MIB, NULL, NULL); /* <- backlog */
        clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 64, host, 0, NULL, NULL);
        clReleaseMemObject(buffer);
    }
    clFinish(queue);
    clReleaseCommandQueue(queue);
}

static void do_nothing(cl_mem buffer, void *data)
{
    (void)buffer;
    (void)data;
}

/* Each callback takes a little memory, and the call that is refused in the end makes no handle. */
static int add_callbacks(void)
{
    cl_mem buffer = clCreateBuffer(context, 0, MIB, NULL, NULL);
    limit_address_space(MIB);
    while (clSetMemObjectDestructorCallback(buffer, do_nothing, NULL) == CL_SUCCESS)
        continue;
    clReleaseMemObject(buffer);
    return 1;
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    int status = 0;
    if (argc > 2) {
        status = keep_results(atoi(argv[2]), 4096);
    } else if (strcmp(argv[1], "batches") == 0) {
        cl_mem table = clCreateBuffer(context, 0, 4096, NULL, NULL);
        work_in_batches();
        clReleaseMemObject(table);
    } else if (strcmp(argv[1], "callbacks") == 0) {
        status = add_callbacks();
    } else if (strcmp(argv[1], "backlog") == 0) {
        release_without_waiting();
    } else {
        limit_address_space((size_t)144 * MIB);
        status = keep_results(BATCH, (size_t)60 * MIB);
    }
    clReleaseContext(context);
    return status;
}
