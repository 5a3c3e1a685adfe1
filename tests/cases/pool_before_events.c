/*
 * A pool is destroyed before its events.
 * finds: early-release 1 ze_event_pool at fault child-created=child
 */
#include "level_zero_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    ze_event_pool_handle_t pool;
    ze_event_handle_t event;
    NEW_POOL(gpu, &pool);
    CHECK(zeEventCreate(pool, &event_description, &event)); // <- child
    if (!REPAIRED)
        zeEventPoolDestroy(pool); // <- fault
    CHECK(zeEventDestroy(event));
    if (REPAIRED)
        CHECK(zeEventPoolDestroy(pool));
    zeContextDestroy(gpu.context);
}
