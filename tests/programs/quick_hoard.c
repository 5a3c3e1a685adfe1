/* A hoard that is quick to make, even under valgrind. */
#include "level_zero_setup.h"

enum {
    COUNT = 1500
};

int main(void)
{
    static void *blocks[COUNT];
    static const ze_host_mem_alloc_desc_t on_host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    struct gpu gpu = gpu_open();
    for (int i = 0; i < COUNT; i++)
        CHECK(zeMemAllocHost(gpu.context, &on_host, 8, 8, &blocks[i]));
    for (int i = 0; i < COUNT; i++)
        CHECK(zeMemFree(gpu.context, blocks[i]));
    CHECK(zeContextDestroy(gpu.context));
}
