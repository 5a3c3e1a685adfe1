/* Calls that the driver refuses, or that misuse a handle, from instructions that have often gone
 * well. */
#include "level_zero_setup.h"

static __attribute__((noinline)) ze_result_t destroy(ze_event_pool_handle_t pool)
{
    return zeEventPoolDestroy(pool); // <- destroy
}

int main(void)
{
    struct gpu gpu = gpu_open();
    ze_event_pool_handle_t pool;
    ze_event_handle_t event;
    for (int i = 0; i < 100; i++) {
        NEW_POOL(gpu, &pool);
        CHECK(zeEventCreate(pool, &event_description, &event));
        if (i == 50)
            REQUIRE(destroy(pool));
        for (int times = i == 60 ? 2 : 1; times--;)
            zeEventDestroy(event); // <- twice
        if (i == 70 || i < 10)
            zeEventHostSignal(i < 10 ? NULL : event); // <- stale
        CHECK(destroy(pool));
    }
    CHECK(zeContextDestroy(gpu.context));
}
