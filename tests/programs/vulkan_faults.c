/* usage: vulkan_faults FAULT faulty|repaired */
#include "vulkan_setup.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

enum {
    MIB = 1 << 20,
    MANY = 3000
};

static struct gpu gpu;
static bool is_repaired;
static VkFence fences[MANY];

static void memory(void)
{
    for (int i = 0; i < 25; i++) {
        VkDeviceMemory block;
        CHECK(ALLOCATE(gpu, 4 * MIB, &block)); // <- memory
        if (is_repaired)
            vkFreeMemory(gpu.device, block, NULL);
    }
    NEW_FENCE(gpu, &fences[0]); // <- fence
    if (is_repaired)
        vkDestroyFence(gpu.device, fences[0], NULL);
}

/* The next device's objects get the addresses of those that ended with the first. */
static void two_devices(void)
{
    memory();
    gpu_close(gpu);
    gpu = gpu_open();
    is_repaired = true;
    memory();
}

static void twice(void)
{
    NEW_FENCE(gpu, &fences[0]);
    vkDestroyFence(gpu.device, fences[0], NULL);
    if (!is_repaired)
        vkDestroyFence(gpu.device, fences[0], NULL); // <- twice
}

static void early(void)
{
    NEW_FENCE(gpu, &fences[0]);
    if (is_repaired)
        vkDestroyFence(gpu.device, fences[0], NULL);
    vkDestroyDevice(gpu.device, NULL); // <- early
    if (!is_repaired)
        vkDestroyFence(gpu.device, fences[0], NULL);
    gpu.device = NULL;
}

/* Without other calls between them, many handles would look like something that is loaded once. */
static void do_a_frames_work(VkFence fence)
{
    for (int i = 0; i < 20; i++)
        CHECK(vkResetFences(gpu.device, 1, &fence));
}

static void make_fences(void)
{
    for (int i = 0; i < MANY; i++) {
        NEW_FENCE(gpu, &fences[i]); // <- fences
        do_a_frames_work(fences[i]);
        if (is_repaired) {
            vkDestroyFence(gpu.device, fences[i], NULL);
            fences[i] = NULL;
        }
    }
}

static void close_all(void)
{
    for (int i = 0; i < MANY; i++)
        vkDestroyFence(gpu.device, fences[i], NULL);
    gpu_close(gpu);
}

static void hoard(void)
{
    make_fences();
    close_all();
    exit(0);
}

static void at_exit(void)
{
    NEW_FENCE(gpu, &fences[0]); // <- at_exit
    if (is_repaired)
        close_all();
    else
        atexit(close_all);
    exit(0);
}

static void killed(void)
{
    make_fences();
    if (!is_repaired)
        raise(SIGKILL);
}

static void runs_out(void)
{
    static VkDeviceMemory results[64];
    unsigned long pages;
    FILE *sizes = fopen("/proc/self/statm", "r");
    REQUIRE(sizes && fscanf(sizes, "%lu", &pages) == 1);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){pages * 4096 + 1024L * MIB, RLIM_INFINITY}));
    int kept = 0, status = 0;
    for (int step = 0; step < 64 && !status; step++) {
        status = ALLOCATE(gpu, 32 * MIB, &results[kept]); // <- runs_out
        kept += !status;
        if (is_repaired && kept)
            vkFreeMemory(gpu.device, results[--kept], NULL);
    }
    while (kept)
        vkFreeMemory(gpu.device, results[--kept], NULL);
    gpu_close(gpu);
    exit(status != 0);
}

static void error_path(void)
{
    VkDeviceMemory block;
    NEW_FENCE(gpu, &fences[0]); // <- error_path
    bool has_failed = ALLOCATE(gpu, MIB, &block);
    if (!has_failed)
        vkFreeMemory(gpu.device, block, NULL);
    if (!has_failed || is_repaired)
        vkDestroyFence(gpu.device, fences[0], NULL);
}

#ifdef LOOKED_UP
static void late(void)
{
    vkDestroyDevice(gpu.device, NULL);
    if (is_repaired)
        vkDestroyInstance(gpu.instance, NULL);
    void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
    CHECK(dlclose(loader) || dlclose(loader));
    if (!is_repaired)
        vkDestroyInstance(gpu.instance, NULL); // <- late
    exit(0);
}
#else
static void stale(void)
{
    VkEvent event;
    CHECK(vkCreateEvent(gpu.device, INFO(VkEventCreateInfo, EVENT_CREATE_INFO), NULL, &event));
    vkDestroyEvent(gpu.device, event, NULL);
    if (!is_repaired)
        vkGetEventStatus(gpu.device, event); // <- stale
}

static void named(void)
{
    static struct {
        VkFence done;
    } frames[3];
    PFN_vkSetDebugUtilsObjectNameEXT set_name =
        (void *)vkGetInstanceProcAddr(gpu.instance, "vkSetDebugUtilsObjectNameEXT");
    NEW_FENCE(gpu, &frames[1].done); // <- named
    CHECK(set_name(gpu.device,
                   INFO(VkDebugUtilsObjectNameInfoEXT, DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                        .objectType = VK_OBJECT_TYPE_FENCE,
                        .objectHandle = (uint64_t)frames[1].done, .pObjectName = "shadow pass")));
    if (is_repaired)
        vkDestroyFence(gpu.device, frames[1].done, NULL);
}

static void command_pool(void)
{
    VkCommandPool pool;
    VkCommandBuffer buffers[4];
    const VkCommandPoolCreateInfo *request =
        INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO);
    CHECK(vkCreateCommandPool(gpu.device, request, NULL, &pool)); // <- command_pool
    CHECK(vkAllocateCommandBuffers(gpu.device,
                                   INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = pool, .commandBufferCount = 4),
                                   buffers));
    vkFreeCommandBuffers(gpu.device, pool, 1, &buffers[1]);
    if (is_repaired)
        vkDestroyCommandPool(gpu.device, pool, NULL);
}

static void descriptor_sets(void)
{
    VkDescriptorSetLayout layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    CHECK(vkCreateDescriptorSetLayout(
        gpu.device, INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO), NULL,
        &layout));
    CHECK(vkCreateDescriptorPool(
        gpu.device, INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = MANY),
        NULL, &pool));
    const VkDescriptorSetAllocateInfo *request =
        INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
             .descriptorSetCount = 1, .pSetLayouts = &layout);
    NEW_FENCE(gpu, &fences[0]);
    for (int frame = 0; frame < MANY; frame++) {
        CHECK(vkAllocateDescriptorSets(gpu.device, request, &set)); // <- descriptor_sets
        do_a_frames_work(fences[0]);
        if (is_repaired && frame % 3 == 0)
            CHECK(vkResetDescriptorPool(gpu.device, pool, 0));
    }
    vkDestroyFence(gpu.device, fences[0], NULL);
    vkDestroyDescriptorPool(gpu.device, pool, NULL);
    vkDestroyDescriptorSetLayout(gpu.device, layout, NULL);
}
#endif

#define FAULT(name) \
    {               \
#name, name \
    }

static const struct {
    const char *name;
    void (*run)(void);
} faults[] = {
    FAULT(memory),  FAULT(two_devices), FAULT(twice),    FAULT(early),      FAULT(hoard),
    FAULT(at_exit), FAULT(killed),      FAULT(runs_out), FAULT(error_path),
#ifdef LOOKED_UP
    FAULT(late),
#else
    FAULT(stale),   FAULT(named),       FAULT(command_pool), FAULT(descriptor_sets),
#endif
};

int main(int count, char **arguments)
{
    is_repaired = strcmp(arguments[2], "repaired") == 0;
    gpu = gpu_open();
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        if (strcmp(arguments[1], faults[i].name) == 0)
            faults[i].run();
    gpu_close(gpu);
}
