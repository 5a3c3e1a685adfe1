/*
 * A Vulkan device, and short ways to make objects on it. With -DLOOKED_UP the program is not linked
 * with the loader: as with volk, each function is a variable of the same name.
 */
#pragma once

#include "check.h"

#ifdef LOOKED_UP
#define VK_NO_PROTOTYPES
#endif
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

/* clang-format off */
#define INSTANCE_FUNCTIONS(X) \
    X(vkEnumeratePhysicalDevices) X(vkCreateDevice) X(vkDestroyInstance) X(vkGetDeviceProcAddr)
#define DEVICE_FUNCTIONS(X) \
    X(vkDestroyDevice) X(vkGetDeviceQueue) X(vkAllocateMemory) X(vkFreeMemory) X(vkCreateFence) X(vkDestroyFence) \
    X(vkResetFences)
/* clang-format on */

#ifdef LOOKED_UP
#define DEFINE_VARIABLE(name) PFN_##name name;
DEFINE_VARIABLE(vkGetInstanceProcAddr)
DEFINE_VARIABLE(vkCreateInstance)
INSTANCE_FUNCTIONS(DEFINE_VARIABLE)
DEVICE_FUNCTIONS(DEFINE_VARIABLE)
#define FROM_INSTANCE(name) name = (PFN_##name)vkGetInstanceProcAddr(gpu.instance, #name);
#define FROM_DEVICE(name) name = (PFN_##name)vkGetDeviceProcAddr(gpu.device, #name);
#else
#define FROM_INSTANCE(name)
#define FROM_DEVICE(name)
#endif

/* INFO(VkFenceCreateInfo, FENCE_CREATE_INFO, .flags = 0) is a pointer to such a structure. */
#define INFO(type, tag, ...) (&(type){.sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__})

#define NEW_FENCE(gpu, fence) \
    CHECK(vkCreateFence((gpu).device, INFO(VkFenceCreateInfo, FENCE_CREATE_INFO), NULL, fence))
#define ALLOCATE(gpu, size, memory)                                                              \
    vkAllocateMemory((gpu).device,                                                               \
                     INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = (size)), \
                     NULL, memory)

struct gpu {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
};

static inline struct gpu gpu_open(void)
{
    struct gpu gpu = {0};
#ifdef LOOKED_UP
    vkGetInstanceProcAddr = dlsym(dlopen("libvulkan.so.1", RTLD_NOW), "vkGetInstanceProcAddr");
#endif
    FROM_INSTANCE(vkCreateInstance)
    const char *extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    CHECK(vkCreateInstance(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO,
                                .pApplicationInfo = INFO(VkApplicationInfo, APPLICATION_INFO,
                                                         .apiVersion = VK_API_VERSION_1_3),
                                .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension),
                           NULL, &gpu.instance));
    INSTANCE_FUNCTIONS(FROM_INSTANCE)
    REQUIRE(vkEnumeratePhysicalDevices(gpu.instance, &(uint32_t){1}, &gpu.physical) >= 0 &&
            gpu.physical);
    CHECK(vkCreateDevice(
        gpu.physical,
        INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
             .pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
                                       .queueCount = 1, .pQueuePriorities = &(float){1})),
        NULL, &gpu.device));
    DEVICE_FUNCTIONS(FROM_DEVICE)
#ifdef FROM_INSTANCE_ONLY
    DEVICE_FUNCTIONS(FROM_INSTANCE)
#endif
    vkGetDeviceQueue(gpu.device, 0, 0, &gpu.queue);
    return gpu;
}

static inline void gpu_close(struct gpu gpu)
{
    vkDestroyDevice(gpu.device, NULL);
    vkDestroyInstance(gpu.instance, NULL);
}
