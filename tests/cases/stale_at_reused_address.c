/*
 * An event is recycled too early. Only a quarantine keeps its address from going to the next one.
 * options: --quarantine 4
 * finds: use-after-release 1 ze_event at fault released=release
 */
#include "level_zero_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    ze_event_pool_handle_t pool;
    ze_event_handle_t old, next;
    NEW_POOL(gpu, &pool);
    for (int i = 0; i < 20; i++)
        CHECK(zeEventCreate(pool, &event_description, &old) || zeEventDestroy(old));
    CHECK(zeEventCreate(pool, &event_description, &old));
    if (!REPAIRED)
        CHECK(zeEventDestroy(old)); // <- release
    CHECK(zeEventCreate(pool, &event_description, &next));
    CHECK(zeEventHostSynchronize(old, 0)); // <- fault
    if (REPAIRED)
        CHECK(zeEventDestroy(old));
    CHECK(zeEventDestroy(next) || zeEventPoolDestroy(pool) || zeContextDestroy(gpu.context));
}
