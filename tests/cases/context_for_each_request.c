/*
 * Each request gets a context, which is kept until the end.
 * finds: hoard 30 ze_context at fault trend="growing"
 */
#include "level_zero_setup.h"

enum {
    REQUESTS = 30
};

int main(void)
{
    struct gpu gpu = gpu_find();
    ze_context_handle_t contexts[REQUESTS];
    int count = 0;
    for (int request = 0; request < REQUESTS; request++) {
        ze_event_pool_handle_t pool;
        CHECK(zeContextCreate(gpu.driver, &context_description, &gpu.context)); // <- fault
        NEW_POOL(gpu, &pool);
        CHECK(zeEventPoolDestroy(pool));
        if (REPAIRED)
            CHECK(zeContextDestroy(gpu.context));
        else
            contexts[count++] = gpu.context;
    }
    while (count)
        CHECK(zeContextDestroy(contexts[--count]));
}
