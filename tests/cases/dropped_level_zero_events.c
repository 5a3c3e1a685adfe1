/*
 * Events are never destroyed, which leaves their pool and context in use.
 * finds: leak 17335 ze_event at fault pins=ze_event_pool:1,ze_context:1 growing=true
 */
#include "level_zero_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    ze_event_pool_handle_t pool;
    NEW_POOL(gpu, &pool);
    for (int i = 0; i < 17335; i++) {
        ze_event_handle_t event;
        CHECK(zeEventCreate(pool, &event_description, &event)); // <- fault
        CHECK(zeEventHostSignal(event));
        if (REPAIRED)
            CHECK(zeEventDestroy(event));
    }
    zeEventPoolDestroy(pool);
    zeContextDestroy(gpu.context);
}
