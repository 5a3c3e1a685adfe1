/* An entry point that refaudit cannot know hands out an event at a dead event's address. */
#include "level_zero_setup.h"

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    ze_result_t (*create)(ze_context_handle_t, ze_device_handle_t, void *, ze_event_handle_t *);
    CHECK(zeDriverGetExtensionFunctionAddress(gpu.driver, "zexTestEventCreate", (void **)&create));
    ze_event_pool_handle_t pool;
    ze_event_handle_t dead, event;
    NEW_POOL(gpu, &pool);
    CHECK(zeEventCreate(pool, &event_description, &dead) || zeEventDestroy(dead));
    CHECK(create(gpu.context, gpu.device, NULL, &event));
    REQUIRE(event == dead);
    CHECK(zeEventHostSignal(event) || zeEventDestroy(event));
    if (count > 1)
        REQUIRE(zeEventHostSignal(event)); // <- fault
    CHECK(zeEventPoolDestroy(pool) || zeContextDestroy(gpu.context));
}
