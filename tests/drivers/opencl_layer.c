/* A correct layer for OpenCL's loader. $LAYER says what it does besides passing calls on. */
#include "opencl_setup.h"

#include <CL/cl_layer.h>
#include <pthread.h>
#include <string.h>

static cl_icd_dispatch own;
static const cl_icd_dispatch *next;
static cl_command_queue second_queue;
static cl_event events[64];
static size_t event_count;

static bool does(const char *what)
{
    return strcmp(getenv("LAYER"), what) == 0;
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     const cl_queue_properties *properties, cl_int *status)
{
    if (does("makes"))
        second_queue = next->clCreateCommandQueueWithProperties(context, device, properties, NULL);
    return next->clCreateCommandQueueWithProperties(context, device, properties, status);
}

static void *retain_latest(void *unused)
{
    CHECK(next->clRetainEvent(events[event_count - 1]));
    return NULL;
}

static void *release_all(void *unused)
{
    while (event_count)
        CHECK(next->clReleaseEvent(events[--event_count]));
    return NULL;
}

static void run(void *(*work)(void *), bool on_own_thread)
{
    pthread_t thread;
    if (on_own_thread)
        CHECK(pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL));
    else
        work(NULL);
}

static cl_event create_event(cl_context context, cl_int *status)
{
    cl_event event = events[event_count++ % 64] = next->clCreateUserEvent(context, status);
    if (does("retains") || does("thread") || does("never-releases"))
        run(retain_latest, false);
    return event;
}

static cl_int release_queue(cl_command_queue queue)
{
    if (does("retains") || does("thread"))
        run(release_all, does("thread"));
    if (second_queue)
        CHECK(next->clReleaseCommandQueue(second_queue));
    if (does("holds")) {
        CHECK(next->clRetainCommandQueue(queue));
        CHECK(next->clReleaseCommandQueue(queue));
    }
    return next->clReleaseCommandQueue(queue);
}

cl_int clGetLayerInfo(cl_layer_info what, size_t size, void *value, size_t *answered)
{
    if (what != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    if (value)
        *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    if (answered)
        *answered = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                   const cl_icd_dispatch **table)
{
    next = target;
    own = (cl_icd_dispatch){.clCreateCommandQueueWithProperties = create_queue,
                            .clCreateUserEvent = create_event,
                            .clReleaseCommandQueue = release_queue};
    *table = &own;
    *own_count = sizeof own / sizeof(void *);
    return CL_SUCCESS;
}
