/*
 * A pool is destroyed once it has been used up, which the last one never is.
 * finds: leak 1 ze_event_pool at fault growing=false
 */
#include "level_zero_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    ze_event_pool_handle_t pool = NULL;
    for (int i = 0; i < 100; i++) {
        ze_event_handle_t event;
        if (i % 16 == 0)
            NEW_POOL(gpu, &pool); // <- fault
        CHECK(zeEventCreate(pool, &event_description, &event));
        CHECK(zeEventDestroy(event));
        if (i % 16 == 15)
            CHECK(zeEventPoolDestroy(pool));
    }
    if (REPAIRED)
        CHECK(zeEventPoolDestroy(pool));
    zeContextDestroy(gpu.context);
}
