/*
 * One line makes two pools. The driver refuses to destroy the first, and the second is forgotten.
 * finds: early-release 1 ze_event_pool at early
 * finds: leak 1 ze_event_pool at fault
 * not-on-intel: that driver destroys a pool that has events
 */
#include "level_zero_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    ze_event_pool_handle_t pools[2];
    ze_event_handle_t event;
    for (volatile int i = 0; i < 2; i++)
        NEW_POOL(gpu, &pools[i]); // <- fault
    CHECK(zeEventCreate(pools[0], &event_description, &event));
    if (!REPAIRED)
        zeEventPoolDestroy(pools[0]); // <- early
    CHECK(zeEventDestroy(event));
    if (REPAIRED)
        CHECK(zeEventPoolDestroy(pools[0]) || zeEventPoolDestroy(pools[1]));
    zeContextDestroy(gpu.context);
}
