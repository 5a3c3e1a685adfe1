/*
 * usage: random_vulkan_objects SEED [tidy]
 * Makes and destroys objects in a random order, and then destroys its device with a random part of
 * them forgotten. With `tidy` it forgets none.
 */
#include "vulkan_setup.h"

enum {
    STEPS = 300,
    LARGEST_BATCH = 4,
    MOST_OBJECTS = STEPS * (LARGEST_BATCH + 3),
};

/* clang-format off */
#define DESTROYED_ALIKE(X) \
    X(Buffer) X(BufferView) X(CommandPool) X(DescriptorPool) X(DescriptorSetLayout) \
    X(DescriptorUpdateTemplate) X(Event) X(Fence) X(Framebuffer) X(Image) X(ImageView) X(Pipeline) \
    X(PipelineCache) X(PipelineLayout) X(QueryPool) X(RenderPass) X(Sampler) X(Semaphore) X(ShaderModule)
#define AS_KIND(name) name,
enum kind { DESTROYED_ALIKE(AS_KIND) DeviceMemory, CommandBuffer, DescriptorSet, KINDS };

/* SPIR-V for a compute shader that does nothing, one instruction to a line. */
static const uint32_t empty_shader[] = {
    0x07230203, 0x10000, 0, 5, 0,
    0x20011, 1,                     /* Capability Shader */
    0x3000e, 0, 1,                  /* MemoryModel Logical GLSL450 */
    0x5000f, 5, 1, 0x6e69616d, 0,   /* EntryPoint GLCompute %1 "main" */
    0x60010, 1, 17, 1, 1, 1,        /* ExecutionMode %1 LocalSize 1 1 1 */
    0x20013, 2,                     /* %2 = TypeVoid */
    0x30021, 3, 2,                  /* %3 = TypeFunction %2 */
    0x50036, 2, 1, 0, 3,            /* %1 = Function %2 None %3 */
    0x200f8, 4,                     /* Label */
    0x100fd,                        /* Return */
    0x10038,                        /* FunctionEnd */
};
/* clang-format on */

static struct object {
    enum kind kind;
    void *handle; /* NULL once it has ended */
    void *pool;
} objects[MOST_OBJECTS];
static int object_count;
static struct gpu gpu;

static void *make(enum kind kind);

static unsigned below(unsigned limit)
{
    return (unsigned)random() % limit;
}

static void *note(enum kind kind, void *handle, void *pool)
{
    REQUIRE(object_count < MOST_OBJECTS);
    objects[object_count++] = (struct object){kind, handle, pool};
    return handle;
}

/* A live object of this kind, which is made if there is none. */
static void *any(enum kind kind)
{
    void *chosen = NULL;
    for (int i = 0, seen = 0; i < object_count; i++)
        if (objects[i].handle && objects[i].kind == kind && below(++seen) == 0)
            chosen = objects[i].handle;
    return chosen ? chosen : make(kind);
}

#define CREATE(name, tag, ...)                                                                 \
    ({                                                                                         \
        Vk##name created;                                                                      \
        CHECK(vkCreate##name(gpu.device,                                                       \
                             INFO(Vk##name##CreateInfo, tag##_CREATE_INFO, __VA_ARGS__), NULL, \
                             &created));                                                       \
        note(name, created, NULL);                                                             \
    })

static void *make_batch(enum kind kind)
{
    uint32_t count = 1 + below(LARGEST_BATCH);
    void *made[LARGEST_BATCH], *pool = NULL;
    if (kind == CommandBuffer) {
        pool = any(CommandPool);
        CHECK(vkAllocateCommandBuffers(gpu.device,
                                       INFO(VkCommandBufferAllocateInfo,
                                            COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
                                            .level = below(2), .commandBufferCount = count),
                                       (VkCommandBuffer *)made));
    } else if (kind == DescriptorSet) {
        VkDescriptorSetLayout layouts[LARGEST_BATCH];
        for (uint32_t i = 0; i < count; i++)
            layouts[i] = any(DescriptorSetLayout);
        pool = any(DescriptorPool);
        CHECK(vkAllocateDescriptorSets(gpu.device,
                                       INFO(VkDescriptorSetAllocateInfo,
                                            DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
                                            .descriptorSetCount = count, .pSetLayouts = layouts),
                                       (VkDescriptorSet *)made));
    } else {
        VkComputePipelineCreateInfo requests[LARGEST_BATCH];
        for (uint32_t i = 0; i < count; i++)
            requests[i] = *INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO,
                                .layout = any(PipelineLayout),
                                .stage = *INFO(VkPipelineShaderStageCreateInfo,
                                               PIPELINE_SHADER_STAGE_CREATE_INFO,
                                               .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                               .module = any(ShaderModule), .pName = "main"));
        CHECK(vkCreateComputePipelines(gpu.device, below(2) ? any(PipelineCache) : NULL, count,
                                       requests, NULL, (VkPipeline *)made));
    }
    for (uint32_t i = 0; i < count; i++)
        note(kind, made[i], pool);
    return made[0];
}

static void *make(enum kind kind)
{
    const VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
    const VkDescriptorType sampler = VK_DESCRIPTOR_TYPE_SAMPLER;
    void *made;
    switch (kind) {
    case Buffer:
        return CREATE(Buffer, BUFFER, .size = 256,
                      .usage = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT);
    case BufferView:
        made = make(Buffer);
        CHECK(vkBindBufferMemory(gpu.device, made, make(DeviceMemory), 0));
        return CREATE(BufferView, BUFFER_VIEW, .buffer = made, .format = format, .range = 256);
    case CommandPool:
        return CREATE(CommandPool, COMMAND_POOL);
    case DescriptorPool:
        return CREATE(DescriptorPool, DESCRIPTOR_POOL,
                      .flags = VK_DESCRIPTOR_POOL_CREATE_FREE_DESCRIPTOR_SET_BIT,
                      .maxSets = MOST_OBJECTS, .poolSizeCount = 1,
                      .pPoolSizes = &(VkDescriptorPoolSize){sampler, MOST_OBJECTS});
    case DescriptorSetLayout:
        return CREATE(DescriptorSetLayout, DESCRIPTOR_SET_LAYOUT, .bindingCount = 1,
                      .pBindings =
                          &(VkDescriptorSetLayoutBinding){0, sampler, 1, VK_SHADER_STAGE_ALL});
    case DescriptorUpdateTemplate:
        return CREATE(
            DescriptorUpdateTemplate, DESCRIPTOR_UPDATE_TEMPLATE,
            .descriptorSetLayout = any(DescriptorSetLayout), .descriptorUpdateEntryCount = 1,
            .pDescriptorUpdateEntries = &(VkDescriptorUpdateTemplateEntry){0, 0, 1, sampler});
    case Event:
        return CREATE(Event, EVENT);
    case Fence:
        return CREATE(Fence, FENCE);
    case Framebuffer:
        return CREATE(Framebuffer, FRAMEBUFFER, .renderPass = any(RenderPass), .width = 4,
                      .height = 4, .layers = 1);
    case Image:
        return CREATE(Image, IMAGE, .imageType = VK_IMAGE_TYPE_2D, .format = format,
                      .extent = {4, 4, 1}, .mipLevels = 1, .arrayLayers = 1, .samples = 1,
                      .usage = VK_IMAGE_USAGE_SAMPLED_BIT);
    case ImageView:
        made = make(Image);
        CHECK(vkBindImageMemory(gpu.device, made, make(DeviceMemory), 0));
        return CREATE(ImageView, IMAGE_VIEW, .image = made, .viewType = VK_IMAGE_VIEW_TYPE_2D,
                      .format = format,
                      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1});
    case PipelineCache:
        return CREATE(PipelineCache, PIPELINE_CACHE);
    case PipelineLayout:
        return CREATE(PipelineLayout, PIPELINE_LAYOUT);
    case QueryPool:
        return CREATE(QueryPool, QUERY_POOL, .queryCount = 1);
    case RenderPass:
        return CREATE(RenderPass, RENDER_PASS, .subpassCount = 1,
                      .pSubpasses = &(VkSubpassDescription){0});
    case Sampler:
        /* A driver may give samplers with equal settings the same handle. */
        return CREATE(Sampler, SAMPLER, .magFilter = below(2));
    case Semaphore:
        return CREATE(Semaphore, SEMAPHORE);
    case ShaderModule:
        return CREATE(ShaderModule, SHADER_MODULE, .codeSize = sizeof empty_shader,
                      .pCode = empty_shader);
    case DeviceMemory:
        CHECK(ALLOCATE(gpu, 4096, (VkDeviceMemory *)&made));
        return note(kind, made, NULL);
    default:
        return make_batch(kind);
    }
}

static void drop_members(const void *pool)
{
    for (int i = 0; i < object_count; i++)
        if (objects[i].pool == pool)
            objects[i] = (struct object){0};
}

static void destroy(struct object *object)
{
    void *handle = object->handle;
    if (!handle)
        return;
    /* An array that is freed may have null entries. */
    void *with_null[] = {NULL, handle};
#define DESTROY(name)         \
    if (object->kind == name) \
        vkDestroy##name(gpu.device, handle, NULL);
    DESTROYED_ALIKE(DESTROY)
    if (object->kind == DeviceMemory)
        vkFreeMemory(gpu.device, handle, NULL);
    if (object->kind == CommandBuffer)
        vkFreeCommandBuffers(gpu.device, object->pool, 2, (VkCommandBuffer *)with_null);
    if (object->kind == DescriptorSet)
        CHECK(vkFreeDescriptorSets(gpu.device, object->pool, 2, (VkDescriptorSet *)with_null));
    drop_members(handle);
    *object = (struct object){0};
}

/* A reset ends a pool's descriptor sets, but not its command buffers. */
static void reset_pools(void)
{
    CHECK(vkResetCommandPool(gpu.device, any(CommandPool), 0));
    VkDescriptorPool pool = any(DescriptorPool);
    CHECK(vkResetDescriptorPool(gpu.device, pool, 0));
    drop_members(pool);
}

int main(int count, char **arguments)
{
    REQUIRE(count > 1);
    srandom((unsigned)strtoul(arguments[1], NULL, 10));
    gpu = gpu_open();
    for (int step = 0; step < STEPS; step++) {
        unsigned choice = below(100);
        if (choice < 45 || !object_count)
            make(below(KINDS));
        else if (choice < 55)
            make(below(2) ? CommandBuffer : DescriptorSet);
        else if (choice < 58)
            reset_pools();
        else
            destroy(&objects[below(object_count)]);
    }
    unsigned percent_forgotten = count > 2 ? 0 : 2 + below(60);
    /* In this order a pool often goes before its members. */
    for (int i = 0; i < object_count; i++)
        if (below(100) >= percent_forgotten)
            destroy(&objects[i]);
    gpu_close(gpu);
}
