/* Buffers and events under one set of names: Level Zero's with -DZERO, CUDA's under nvcc, or
 * OpenCL's. */
#pragma once

#if defined(__CUDACC__)
#include "check.h"
typedef void *buffer;
typedef cudaEvent_t event;
#define OPEN() CHECK(cudaFree(NULL))
#define CLOSE() CHECK(cudaDeviceSynchronize())
#define MAKE(place) cudaMalloc(place, 64)
#define DROP(handle) cudaFree(handle)
#define START(place) cudaEventCreate(place)
#define WAIT(handle) cudaEventSynchronize(handle)
#define END(handle) cudaEventDestroy(handle)

#elif defined(ZERO)
#include "level_zero_setup.h"
typedef void *buffer;
typedef ze_event_handle_t event;
static struct gpu gpu;
static ze_event_pool_handle_t pool;
static const ze_host_mem_alloc_desc_t on_host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
#define OPEN() (gpu = gpu_open(), NEW_POOL(gpu, &pool))
#define CLOSE() (zeEventPoolDestroy(pool), zeContextDestroy(gpu.context))
#define MAKE(place) zeMemAllocHost(gpu.context, &on_host, 64, 8, place)
#define DROP(handle) zeMemFree(gpu.context, handle)
#define START(place) (zeEventCreate(pool, &event_description, place) || zeEventHostSignal(*(place)))
#define WAIT(handle) zeEventHostSynchronize(handle, 0)
#define END(handle) zeEventDestroy(handle)

#else
#include "opencl_setup.h"
typedef cl_mem buffer;
typedef cl_event event;
static struct gpu gpu;
#define OPEN() (gpu = gpu_open())
#define CLOSE() gpu_close(gpu)
#define MAKE(place) !(*(place) = NEW_BUFFER(gpu, 64))
#define DROP(handle) clReleaseMemObject(handle)
#define START(place) clEnqueueMarkerWithWaitList(gpu.queue, 0, NULL, place)
#define WAIT(handle) clWaitForEvents(1, &(handle))
#define END(handle) clReleaseEvent(handle)
#endif

/* The program carries on, whatever becomes of its work. */
#define MAIN(work) \
    int main(void) \
    {              \
        OPEN();    \
        work;      \
        CLOSE();   \
    }
