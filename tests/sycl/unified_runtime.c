/* A correct program straight on Unified Runtime, into which the argument puts one fault. */
#include "check.h"

#include <string.h>
#include <ur_api.h>

static const char *fault;

static ur_native_handle_t get_native(ur_context_handle_t context)
{
    ur_native_handle_t native;
    CHECK(strcmp(fault, "retain") == 0 && urContextRetain(context)); // <- retain
    CHECK(urContextGetNativeHandle(context, &native));
    return native;
}

static void submit(ur_context_handle_t context, ur_queue_handle_t queue)
{
    ur_event_handle_t event;
    CHECK(urContextRetain(context));
    CHECK(urEnqueueEventsWait(queue, 0, NULL, &event)); // <- events
    CHECK(urQueueFinish(queue) || (strcmp(fault, "events") != 0 && urEventRelease(event)));
    CHECK(urContextRelease(context));
}

static ur_mem_handle_t scheduled;

__attribute__((destructor)) static void stop_scheduler(void)
{
    if (scheduled)
        urMemRelease(scheduled); // <- late
    scheduled = NULL;
}

int main(int count, char **arguments)
{
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    ur_device_handle_t device;
    ur_context_handle_t context;
    ur_queue_handle_t queue;
    fault = arguments[1];
    CHECK(urLoaderInit(0, NULL) || urAdapterGet(1, &adapter, NULL));
#ifdef TAKES_ADAPTER_LIST
    CHECK(urPlatformGet(&adapter, 1, 1, &platform, NULL));
#else
    CHECK(urPlatformGet(adapter, 1, &platform, NULL));
#endif
    CHECK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(urContextCreate(1, &device, NULL, &context));
    CHECK(urQueueCreate(context, device, NULL, &queue));
    for (int i = 0; i < 6; i++)
        submit(context, queue);
    REQUIRE(get_native(context));
    CHECK(urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, 64, NULL, &scheduled));
    if (strcmp(fault, "late") != 0)
        stop_scheduler();
    CHECK(urQueueRelease(queue) || urContextRelease(context));
    CHECK(urAdapterRelease(adapter) || urLoaderTearDown());
}
