/*
 * Each event gets a pool of its own, which is never destroyed.
 * finds: leak 500 ze_event_pool at fault growing=true pins=ze_context:1
 */
#include "level_zero_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    for (int i = 0; i < 500; i++) {
        ze_event_pool_handle_t pool;
        ze_event_handle_t event;
        NEW_POOL(gpu, &pool); // <- fault
        CHECK(zeEventCreate(pool, &event_description, &event));
        CHECK(zeEventDestroy(event));
        if (REPAIRED)
            CHECK(zeEventPoolDestroy(pool));
    }
    zeContextDestroy(gpu.context);
}
