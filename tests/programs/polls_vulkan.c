/* Asks, as often as its argument says, about a fence and an event that are never signalled. */
#include "vulkan_setup.h"

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    VkFence fence;
    VkEvent event;
    NEW_FENCE(gpu, &fence);
    CHECK(vkCreateEvent(gpu.device, INFO(VkEventCreateInfo, EVENT_CREATE_INFO), NULL, &event));
    for (long left = strtol(arguments[1], NULL, 10); left > 0; left--) {
        REQUIRE(vkGetFenceStatus(gpu.device, fence) == VK_NOT_READY);
        REQUIRE(vkGetEventStatus(gpu.device, event) == VK_EVENT_RESET);
    }
    vkDestroyEvent(gpu.device, event, NULL);
    vkDestroyFence(gpu.device, fence, NULL);
    gpu_close(gpu);
}
