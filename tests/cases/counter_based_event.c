/*
 * A constructor that exists only behind zeDriverGetExtensionFunctionAddress.
 * not-on-intel: that release has no counter-based events
 * finds: leak 1 ze_event at fault call="zexCounterBasedEventCreate2"
 */
#include "level_zero_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    ze_result_t (*create)(ze_context_handle_t, ze_device_handle_t, void *, ze_event_handle_t *);
    CHECK(zeDriverGetExtensionFunctionAddress(gpu.driver, "zexCounterBasedEventCreate2",
                                              (void **)&create));
    ze_event_handle_t event;
    CHECK(create(gpu.context, gpu.device, NULL, &event)); // <- fault
    if (REPAIRED)
        CHECK(zeEventDestroy(event));
    zeContextDestroy(gpu.context);
}
