/* Makes one of everything, and destroys it unless given an argument. */
#include "level_zero_setup.h"

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    ze_context_handle_t context = gpu.context, second_context;
    ze_device_handle_t device = gpu.device;
    ze_event_pool_handle_t pool, opened_pool;
    ze_event_handle_t event;
    ze_command_queue_handle_t queue;
    ze_command_list_handle_t list, immediate_list;
    ze_fence_handle_t fence;
    ze_module_handle_t module, failed_module;
    ze_module_build_log_handle_t log, failed_log = NULL;
    ze_kernel_handle_t kernel;
    ze_image_handle_t image;
    ze_sampler_handle_t sampler;
    void *host, *on_device, *shared, *opened;
    ze_ipc_mem_handle_t shared_memory = {.data = {'a', [ZE_MAX_IPC_HANDLE_SIZE - 1] = 'z'}};

    CHECK(zeContextCreateEx(gpu.driver, &(ze_context_desc_t){0}, 1, &device, &second_context));
    NEW_POOL(gpu, &pool);
    CHECK(zeEventPoolOpenIpcHandle(context, (ze_ipc_event_pool_handle_t){{0}}, &opened_pool));
    CHECK(zeEventCreate(pool, &event_description, &event));
    CHECK(zeEventHostReset(event));
    CHECK(zeCommandQueueCreate(context, device, &(ze_command_queue_desc_t){0}, &queue));
    CHECK(zeCommandListCreate(context, device, &(ze_command_list_desc_t){0}, &list));
    CHECK(zeCommandListCreateImmediate(context, device, &(ze_command_queue_desc_t){0},
                                       &immediate_list));
    CHECK(zeFenceCreate(queue, &(ze_fence_desc_t){0}, &fence));
    CHECK(zeModuleCreate(context, device, &(ze_module_desc_t){.inputSize = 1}, &module, &log));
    REQUIRE(zeModuleCreate(context, device, &(ze_module_desc_t){0}, &failed_module, &failed_log));
    CHECK(zeKernelCreate(module, &(ze_kernel_desc_t){0}, &kernel));
    CHECK(zeImageCreate(context, device, &(ze_image_desc_t){0}, &image));
    CHECK(zeSamplerCreate(context, device, &(ze_sampler_desc_t){0}, &sampler));
    CHECK(zeMemAllocHost(context, &(ze_host_mem_alloc_desc_t){0}, 1, 8, &host));
    CHECK(zeMemAllocDevice(context, &(ze_device_mem_alloc_desc_t){0}, 20, 8, device, &on_device));
    CHECK(zeMemAllocShared(context, &(ze_device_mem_alloc_desc_t){0},
                           &(ze_host_mem_alloc_desc_t){0}, 300, 8, device, &shared));
    CHECK(zeMemOpenIpcHandle(context, device, shared_memory, 0, &opened));
    if (count > 1)
        return 0;

    CHECK(zeMemCloseIpcHandle(context, opened));
    CHECK(zeMemFree(context, host) || zeMemFree(context, on_device) || zeMemFree(context, shared));
    CHECK(zeSamplerDestroy(sampler) || zeImageDestroy(image) || zeKernelDestroy(kernel));
    CHECK(zeModuleDestroy(module) || zeFenceDestroy(fence) || zeCommandQueueDestroy(queue));
    CHECK(zeCommandListDestroy(list) || zeCommandListDestroy(immediate_list));
    CHECK(zeEventDestroy(event) || zeEventPoolDestroy(pool) ||
          zeEventPoolCloseIpcHandle(opened_pool));
    CHECK(zeContextDestroy(context) || zeContextDestroy(second_context));
    CHECK(zeModuleBuildLogDestroy(log) || zeModuleBuildLogDestroy(failed_log));
}
