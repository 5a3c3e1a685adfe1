/* HIP with no device behind it. Like the real one, it starts HSA for good, and builds events on
 * signals. */
#include "amd_setup.h"
#include "objects.h"

#include <string.h>

static const char EVENT[] = "event";
static const size_t DEVICE_BYTES = 1 << 30;
static __thread hipError_t last_error;
static void *events[64];
static size_t event_count;

hipError_t hipInit(unsigned flags)
{
    return hsa_init() == HSA_STATUS_SUCCESS ? hipSuccess : hipErrorNotInitialized;
}

hipError_t hipEventCreate(hipEvent_t *event)
{
    struct object *object = events[event_count++] = object_new(EVENT, NULL);
    CHECK(hsa_signal_create(1, 0, NULL, (hsa_signal_t *)&object->reserved_for_loader));
    *event = (hipEvent_t)object;
    return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    if (!object_is(event, EVENT))
        return hipErrorInvalidHandle;
    CHECK(hsa_signal_destroy(
        (hsa_signal_t){(uintptr_t)((struct object *)event)->reserved_for_loader}));
    object_destroy(event);
    return hipSuccess;
}

hipError_t hipDeviceReset(void)
{
    while (event_count)
        (void)hipEventDestroy(events[--event_count]);
    return hipSuccess;
}

hipError_t hipPeekAtLastError(void)
{
    return last_error;
}

hipError_t hipGetLastError(void)
{
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

/* As in ROCm 7, a call that succeeds leaves the last error as it is. */
static hipError_t allocate(void **pointer, size_t size)
{
    if (size > DEVICE_BYTES)
        return last_error = hipErrorOutOfMemory;
    *pointer = malloc(size);
    return hipSuccess;
}

static hipError_t give_back(void *pointer)
{
    free(pointer);
    return hipSuccess;
}

hipError_t hipMalloc(void **pointer, size_t size)
{
    return allocate(pointer, size);
}

hipError_t hipExtMallocWithFlags(void **pointer, size_t size, unsigned flags)
{
    return allocate(pointer, size);
}

hipError_t hipExtHostAlloc(void **pointer, size_t size, unsigned flags)
{
    return allocate(pointer, size);
}

hipError_t hipGreenCtxCreate(void **context, void *resources, int device, unsigned flags)
{
    return allocate(context, 16);
}

hipError_t hipExecutionCtxStreamCreate(hipStream_t *stream, void *context, unsigned flags,
                                       int priority)
{
    return allocate((void **)stream, 16);
}

hipError_t hipDeviceGetExecutionCtx(void **context, int device)
{
    static long primary;
    *context = &primary;
    return hipSuccess;
}

hipError_t hipFree(void *pointer) __attribute__((alias("give_back")));
hipError_t hipHostFree(void *pointer) __attribute__((alias("give_back")));
hipError_t hipExecutionCtxDestroy(void *context) __attribute__((alias("give_back")));

hipError_t hipStreamDestroy(hipStream_t stream)
{
    return give_back(stream);
}

/* The real one also answers with its own function, and not with the first in the global scope. */
hipError_t hipGetProcAddress_spt(const char *name, void **function, int version, uint64_t flags,
                                 void *status)
{
    *function = strcmp(name, "hipFree") == 0 ? give_back : NULL;
    return *function ? hipSuccess : hipErrorInvalidValue;
}
