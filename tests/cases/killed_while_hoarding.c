/*
 * The process is killed before its exit handlers could have freed anything.
 * finds: live 2000 ze_event at fault growing=true
 * finds: live 1 ze_context at context
 * finds: live 1 ze_event_pool at pool
 * status: 137
 */
#include "level_zero_setup.h"

#include <signal.h>

int main(void)
{
    struct gpu gpu = gpu_open();
    ze_context_handle_t context;
    ze_event_pool_handle_t pool;
    CHECK(zeContextDestroy(gpu.context));
    CHECK(zeContextCreate(gpu.driver, &(ze_context_desc_t){0}, &context)); // <- context
    CHECK(zeEventPoolCreate(context, &pool_description, 0, NULL, &pool));  // <- pool
    for (int i = 0; i < 2000; i++) {
        ze_event_handle_t event;
        CHECK(zeEventCreate(pool, &event_description, &event)); // <- fault
        if (REPAIRED)
            CHECK(zeEventDestroy(event));
    }
    if (!REPAIRED)
        CHECK(raise(SIGKILL));
    CHECK(zeEventPoolDestroy(pool) || zeContextDestroy(context));
}
