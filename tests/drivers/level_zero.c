/*
 * A Level Zero driver with no device behind it, for ZE_ENABLE_ALT_DRIVERS. It rejects stale
 * handles, and refuses to destroy a parent that has children. TEST_DRIVER_LENIENT=1 allows that, as
 * drivers for real hardware do.
 */
#include "objects.h"

#include <level_zero/ze_ddi.h>
#include <string.h>

static const char CONTEXT[] = "context", POOL[] = "pool", EVENT[] = "event", QUEUE[] = "queue",
                  LIST[] = "list", FENCE[] = "fence", MODULE[] = "module", LOG[] = "log",
                  KERNEL[] = "kernel", IMAGE[] = "image", SAMPLER[] = "sampler",
                  MEMORY[] = "memory";
static struct object driver, device;

static ze_result_t check(const void *handle, const char *kind)
{
    return object_is(handle, kind) ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static ze_result_t create(void *parent, const char *parent_kind, const char *kind, void *result)
{
    if (parent_kind && !object_is(parent, parent_kind))
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    *(void **)result = object_new(kind, parent);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy(void *handle, const char *kind)
{
    if (!object_is(handle, kind))
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    if (object_has_children(handle) && !getenv("TEST_DRIVER_LENIENT"))
        return ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE;
    object_destroy(handle);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t succeed(void)
{
    return ZE_RESULT_SUCCESS;
}

static ze_result_t list_one(uint32_t *count, void **handles, void *only)
{
    *count = 1;
    if (handles)
        *handles = only;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_driver(uint32_t *count, void **drivers)
{
    return list_one(count, drivers, &driver);
}

static ze_result_t get_device(void *parent, uint32_t *count, void **devices)
{
    return list_one(count, devices, &device);
}

static ze_result_t get_version(void *handle, ze_api_version_t *version)
{
    *version = ZE_API_VERSION_1_0;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_no_extensions(void *handle, uint32_t *count, void *properties)
{
    *count = 0;
    return ZE_RESULT_SUCCESS;
}

#define CREATOR(name, parent_kind, kind, ...)                                    \
    static ze_result_t name(void *parent, __VA_ARGS__, void *result)             \
    {                                                                            \
        return create((parent_kind) ? parent : NULL, parent_kind, kind, result); \
    }

#define TAKER(name, action, kind)         \
    static ze_result_t name(void *handle) \
    {                                     \
        return action(handle, kind);      \
    }

static const char *const NO_PARENT = NULL;
CREATOR(create_context, NO_PARENT, CONTEXT, void *description)
CREATOR(create_context_ex, NO_PARENT, CONTEXT, void *description, uint32_t count, void *devices)
CREATOR(create_pool, CONTEXT, POOL, void *description, uint32_t count, void *devices)
CREATOR(open_pool, CONTEXT, POOL, ze_ipc_event_pool_handle_t shared)
CREATOR(create_event, POOL, EVENT, void *description)
CREATOR(create_counter_event, CONTEXT, EVENT, void *on, void *description)
CREATOR(create_queue, CONTEXT, QUEUE, void *on, void *description)
CREATOR(create_list, CONTEXT, LIST, void *on, void *description)
CREATOR(create_fence, QUEUE, FENCE, void *description)
CREATOR(create_kernel, MODULE, KERNEL, void *description)
CREATOR(create_image, CONTEXT, IMAGE, void *on, void *description)
CREATOR(create_sampler, CONTEXT, SAMPLER, void *on, void *description)
CREATOR(allocate_host, CONTEXT, MEMORY, void *description, size_t size, size_t alignment)
CREATOR(allocate_device, CONTEXT, MEMORY, void *description, size_t size, size_t alignment,
        void *on)
CREATOR(allocate_shared, CONTEXT, MEMORY, void *first, void *second, size_t size, size_t alignment,
        void *on)
TAKER(destroy_context, destroy, CONTEXT)
TAKER(destroy_pool, destroy, POOL)
TAKER(destroy_event, destroy, EVENT)
TAKER(destroy_queue, destroy, QUEUE)
TAKER(destroy_list, destroy, LIST)
TAKER(destroy_fence, destroy, FENCE)
TAKER(destroy_module, destroy, MODULE)
TAKER(destroy_log, destroy, LOG)
TAKER(destroy_kernel, destroy, KERNEL)
TAKER(destroy_image, destroy, IMAGE)
TAKER(destroy_sampler, destroy, SAMPLER)
TAKER(touch_event, check, EVENT)

static ze_result_t create_module(void *context, void *on, const ze_module_desc_t *description,
                                 void *module, void *log)
{
    if (log)
        create(NULL, NULL, LOG, log);
    return description->inputSize ? create(context, CONTEXT, MODULE, module)
                                  : ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
}

/* The handle is a structure passed by value, so its arrival proves that the stack was forwarded. */
static ze_result_t open_memory(void *context, void *on, ze_ipc_mem_handle_t shared, uint32_t flags,
                               void *result)
{
    return shared.data[0] == 'a' && shared.data[ZE_MAX_IPC_HANDLE_SIZE - 1] == 'z'
               ? create(context, CONTEXT, MEMORY, result)
               : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static ze_result_t free_memory(void *context, void *memory)
{
    return destroy(memory, MEMORY);
}

static ze_result_t wait_on_events(void *list, uint32_t count, void **events)
{
    ze_result_t result = check(list, LIST);
    for (uint32_t i = 0; i < count && result == ZE_RESULT_SUCCESS; i++)
        result = check(events[i], EVENT);
    return result;
}

static ze_result_t get_extension(void *handle, const char *name, void **function)
{
    /* The second stands for any constructor that refaudit has not heard of. */
    if (strcmp(name, "zexCounterBasedEventCreate2") != 0 && strcmp(name, "zexTestEventCreate") != 0)
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    *function = (void *)create_counter_event;
    return ZE_RESULT_SUCCESS;
}

#define SET(slot, function) table->slot = (__typeof__(table->slot))(void (*)(void))(function)
#define TABLE(name, type, ...)                                                                 \
    ze_result_t zeGet##name##ProcAddrTable(ze_api_version_t version, type *table) /* NOLINT */ \
    {                                                                                          \
        __VA_ARGS__;                                                                           \
        return ZE_RESULT_SUCCESS;                                                              \
    }

TABLE(Global, ze_global_dditable_t, SET(pfnInit, succeed))
TABLE(Driver, ze_driver_dditable_t, SET(pfnGet, get_driver), SET(pfnGetApiVersion, get_version),
      SET(pfnGetProperties, succeed), SET(pfnGetExtensionProperties, get_no_extensions),
      SET(pfnGetExtensionFunctionAddress, get_extension))
TABLE(Device, ze_device_dditable_t, SET(pfnGet, get_device), SET(pfnGetProperties, succeed))
TABLE(Context, ze_context_dditable_t, SET(pfnCreate, create_context),
      SET(pfnCreateEx, create_context_ex), SET(pfnDestroy, destroy_context))
TABLE(EventPool, ze_event_pool_dditable_t, SET(pfnCreate, create_pool),
      SET(pfnDestroy, destroy_pool), SET(pfnOpenIpcHandle, open_pool),
      SET(pfnCloseIpcHandle, destroy_pool))
TABLE(Event, ze_event_dditable_t, SET(pfnCreate, create_event), SET(pfnDestroy, destroy_event),
      SET(pfnHostSignal, touch_event), SET(pfnHostSynchronize, touch_event),
      SET(pfnQueryStatus, touch_event), SET(pfnHostReset, touch_event))
TABLE(CommandQueue, ze_command_queue_dditable_t, SET(pfnCreate, create_queue),
      SET(pfnDestroy, destroy_queue))
TABLE(CommandList, ze_command_list_dditable_t, SET(pfnCreate, create_list),
      SET(pfnCreateImmediate, create_list), SET(pfnDestroy, destroy_list),
      SET(pfnAppendWaitOnEvents, wait_on_events))
TABLE(Fence, ze_fence_dditable_t, SET(pfnCreate, create_fence), SET(pfnDestroy, destroy_fence))
TABLE(Module, ze_module_dditable_t, SET(pfnCreate, create_module), SET(pfnDestroy, destroy_module))
TABLE(ModuleBuildLog, ze_module_build_log_dditable_t, SET(pfnDestroy, destroy_log))
TABLE(Kernel, ze_kernel_dditable_t, SET(pfnCreate, create_kernel), SET(pfnDestroy, destroy_kernel))
TABLE(Image, ze_image_dditable_t, SET(pfnCreate, create_image), SET(pfnDestroy, destroy_image))
TABLE(Sampler, ze_sampler_dditable_t, SET(pfnCreate, create_sampler),
      SET(pfnDestroy, destroy_sampler))
TABLE(Mem, ze_mem_dditable_t, SET(pfnAllocHost, allocate_host),
      SET(pfnAllocDevice, allocate_device), SET(pfnAllocShared, allocate_shared),
      SET(pfnFree, free_memory), SET(pfnOpenIpcHandle, open_memory),
      SET(pfnCloseIpcHandle, free_memory))
TABLE(PhysicalMem, ze_physical_mem_dditable_t, (void)table)
TABLE(VirtualMem, ze_virtual_mem_dditable_t, (void)table)

/* Loaders insist on the tools' and system management's tables, but not on anything in them. */
#define EMPTY(name) ze_result_t name##ProcAddrTable(void) __attribute__((alias("succeed")));
#define EMPTY4(a, b, c, d) EMPTY(a) EMPTY(b) EMPTY(c) EMPTY(d)
EMPTY4(zesGetDevice, zesGetDiagnostics, zesGetDriver, zesGetEngine)
EMPTY4(zesGetFabricPort, zesGetFan, zesGetFirmware, zesGetFrequency)
EMPTY4(zesGetGlobal, zesGetLed, zesGetMemory, zesGetOverclock)
EMPTY4(zesGetPerformanceFactor, zesGetPower, zesGetPsu, zesGetRas)
EMPTY4(zesGetScheduler, zesGetStandby, zesGetTemperature, zetGetCommandList)
EMPTY4(zetGetContext, zetGetDebug, zetGetDevice, zetGetKernel)
EMPTY4(zetGetMetric, zetGetMetricGroup, zetGetMetricQuery, zetGetMetricQueryPool)
EMPTY4(zetGetMetricStreamer, zetGetModule, zetGetTracerExp, zetGetMetricGroupExp)
