/* Serves one request for each line of its input, and keeps every result until the end.
 * See docs/slow-growth.md. */
#include "device.h"

enum {
    MAX_RESULTS = 10000
};
static cl_mem results[MAX_RESULTS];
static int result_count;

static void serve(void)
{
    cl_mem scratch = clCreateBuffer(context, CL_MEM_READ_WRITE, 65536, NULL, NULL);
    results[result_count++] = clCreateBuffer(context, CL_MEM_READ_WRITE, 1024, NULL, NULL);
    clReleaseMemObject(scratch);
}

int main(void)
{
    char request[256];
    open_device();
    while (result_count < MAX_RESULTS && fgets(request, sizeof request, stdin))
        serve();
    for (int i = 0; i < result_count; i++)
        clReleaseMemObject(results[i]);
    close_device();
    return 0;
}
