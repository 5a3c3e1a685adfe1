/*
 * usage: vulkan_liberties faulty|repaired
 * With -DLIBRARY it is a driver that does what Vulkan allows and lavapipe does not: equal samplers
 * have one handle, a batch of pipelines partly fails, and a swapchain's image has a dead one's
 * value.
 */
#include "vulkan_setup.h"

#include <string.h>

#ifdef LIBRARY
#define HANDLE(number) ((void *)(UINT64_C(0xf000000000000000) + (number)))

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name)
{
    return NULL;
}

VkResult vkCreateSampler(VkDevice device, const VkSamplerCreateInfo *request,
                         const VkAllocationCallbacks *allocator, VkSampler *sampler)
{
    *sampler = HANDLE(1);
    return VK_SUCCESS;
}

VkResult vkCreateImage(VkDevice device, const VkImageCreateInfo *request,
                       const VkAllocationCallbacks *allocator, VkImage *image)
{
    *image = HANDLE(1);
    return VK_SUCCESS;
}

VkResult vkGetSwapchainImagesKHR(VkDevice device, VkSwapchainKHR swapchain, uint32_t *count,
                                 VkImage *images)
{
    *images = HANDLE(1);
    return VK_INCOMPLETE;
}

VkResult vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                  const VkComputePipelineCreateInfo *requests,
                                  const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
    for (uint32_t i = 0; i < count; i++)
        pipelines[i] = i == 1 ? NULL : HANDLE(i + 1);
    return VK_PIPELINE_COMPILE_REQUIRED;
}

#define DESTROYS(name)                                                                             \
    void vkDestroy##name(VkDevice device, Vk##name handle, const VkAllocationCallbacks *allocator) \
    {                                                                                              \
    }
DESTROYS(Sampler)
DESTROYS(Image)
DESTROYS(Pipeline)

void vkGetImageMemoryRequirements(VkDevice device, VkImage image, VkMemoryRequirements *answer)
{
}
#else
int main(int count, char **arguments)
{
    bool is_repaired = strcmp(arguments[1], "repaired") == 0;
    VkSampler kept, brief;
    vkCreateSampler(NULL, NULL, NULL, &kept); // <- sampler
    for (int i = 0; i < 3; i++) {
        vkCreateSampler(NULL, NULL, NULL, &brief);
        vkDestroySampler(NULL, brief, NULL);
    }
    if (is_repaired)
        vkDestroySampler(NULL, kept, NULL);

    VkImage image;
    vkCreateImage(NULL, NULL, NULL, &image);
    vkDestroyImage(NULL, image, NULL);
    vkGetSwapchainImagesKHR(NULL, NULL, &(uint32_t){1}, &image);
    vkGetImageMemoryRequirements(NULL, image, NULL);

    VkPipeline pipelines[3] = {(void *)8, (void *)16, (void *)24};
    vkCreateComputePipelines(NULL, NULL, 3, NULL, NULL, pipelines); // <- pipelines
    for (int i = 0; i < 3 * is_repaired; i++)
        vkDestroyPipeline(NULL, pipelines[i], NULL);
    return pipelines[0] == (void *)8;
}
#endif
