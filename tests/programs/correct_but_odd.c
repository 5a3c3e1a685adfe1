/* Correct uses of OpenCL that look like mistakes. The argument picks one. */
#include "opencl_setup.h"

#include <semaphore.h>
#include <string.h>

static struct gpu gpu;
static sem_t called;

static void borrowed(void)
{
    cl_context context;
    cl_uint count;
    CHECK(clReleaseContext(gpu.context));
    CHECK(clGetCommandQueueInfo(gpu.queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
    CHECK(clGetContextInfo(context, CL_CONTEXT_NUM_DEVICES, sizeof count, &count, NULL));
    CHECK(clReleaseMemObject(clCreateBuffer(context, 0, 4, NULL, NULL)));
    CHECK(clRetainContext(context));
}

static void read_event(cl_event event, cl_int status, void *unused)
{
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    CHECK(clRetainEvent(event) || clReleaseEvent(event));
    sem_post(&called);
}

static void release_event(cl_event event, cl_int status, void *owned)
{
    clReleaseEvent(owned);
}

static void callback_argument(void)
{
    cl_event gate = NEW_EVENT(gpu), event;
    CHECK(clEnqueueMarkerWithWaitList(gpu.queue, 1, &gate, &event));
    CHECK(clSetEventCallback(event, CL_COMPLETE, read_event, NULL));
    CHECK(clReleaseEvent(event));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE) || clFinish(gpu.queue));
    sem_wait(&called);
    CHECK(clReleaseEvent(gate));
}

/* The driver runs the callback inside our call, and an optimiser makes its release a tail call. */
static void release_in_callback(void)
{
    cl_event event = NEW_EVENT(gpu);
    CHECK(clSetUserEventStatus(event, CL_COMPLETE));
    CHECK(clSetEventCallback(event, CL_COMPLETE, release_event, NEW_EVENT(gpu)));
    CHECK(clReleaseEvent(event));
}

static void scalar_like_a_handle(void)
{
    cl_program program = gpu_build(gpu);
    cl_kernel kernel = clCreateKernel(program, "fill", NULL);
    cl_mem out = NEW_BUFFER(gpu, 4), gone = NEW_BUFFER(gpu, 4);
    cl_ulong bits = (cl_ulong)gone;
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out) ||
          clSetKernelArg(kernel, 1, sizeof bits, &bits));
    CHECK(clReleaseMemObject(gone));
    CHECK(clEnqueueTask(gpu.queue, kernel, 0, NULL, NULL));
    CHECK(clSetKernelArg(kernel, 1, sizeof bits, &bits) || clFinish(gpu.queue));
    CHECK(clReleaseMemObject(out) || clReleaseKernel(kernel) || clReleaseProgram(program));
}

static void free_blocks(cl_command_queue queue, cl_uint count, void **blocks, void *unused)
{
    clSVMFree(gpu.context, blocks[0]);
}

static void free_in_callback(void)
{
    void *block = clSVMAlloc(gpu.context, CL_MEM_READ_WRITE, 64, 0);
    CHECK(clEnqueueSVMFree(gpu.queue, 1, &block, free_blocks, NULL, 0, NULL, NULL));
}

static void keep_program(cl_program program, void *unused)
{
    CHECK(clRetainProgram(program));
}

static void retain_in_link_callback(void)
{
    const char *source = KERNEL_SOURCE;
    cl_program part = clCreateProgramWithSource(gpu.context, 1, &source, NULL, NULL);
    CHECK(clCompileProgram(part, 1, &gpu.device, NULL, 0, NULL, NULL, NULL, NULL));
    for (int i = 0; i < 2; i++) {
        cl_program whole =
            clLinkProgram(gpu.context, 1, &gpu.device, NULL, 1, &part, keep_program, NULL, NULL);
        CHECK(clReleaseProgram(whole));
        CHECK(clReleaseProgram(whole));
    }
    CHECK(clReleaseProgram(part));
}

/* A handle's first word points at the driver's own table, which no preload sees. */
static void unseen_create(void)
{
    enum {
        CREATE_USER_EVENT_SLOT = 84
    };
    cl_event (*create)(cl_context, cl_int *) = (*(void ***)gpu.context)[CREATE_USER_EVENT_SLOT];
    cl_event event = create(gpu.context, NULL);
    CHECK(clRetainEvent(event) || clSetUserEventStatus(event, CL_COMPLETE));
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseEvent(event));
}

static void steady_window(void)
{
    cl_event window[200] = {0};
    for (int i = 0; i < 20200; i++) {
        if (window[i % 200])
            CHECK(clReleaseEvent(window[i % 200]));
        window[i % 200] = i < 20000 ? NEW_EVENT(gpu) : NULL;
    }
}

#define ENTRY(name) \
    {               \
#name, name \
    }

int main(int count, char **arguments)
{
    const struct {
        const char *name;
        void (*run)(void);
    } uses[] = {ENTRY(borrowed),
                ENTRY(callback_argument),
                ENTRY(release_in_callback),
                ENTRY(scalar_like_a_handle),
                ENTRY(free_in_callback),
                ENTRY(retain_in_link_callback),
                ENTRY(unseen_create),
                ENTRY(steady_window)};
    size_t i = 0;
    while (strcmp(uses[i].name, arguments[1]) != 0)
        REQUIRE(++i < sizeof uses / sizeof *uses);
    CHECK(sem_init(&called, 0, 0));
    gpu = gpu_open();
    uses[i].run();
    gpu_close(gpu);
}
