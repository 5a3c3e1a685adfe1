/* Quirks for what Vulkan passes inside structures: sizes, counts, pools and names. */
#include "base/settings.h"
#include "calls/quirk.h"
#include "calls/vulkan/members.h"
#include "handles/family.h"
#include "handles/handle.h"
#include "handles/handle_index.h"
#include "handles/misuse.h"

/* Values and layouts are copied from vulkan_core.h, so that the build does not need that header. */
enum {
    IMPORT_FD = 1000074000,
    IMPORT_HOST_POINTER = 1000178000,
};

struct chained {
    uint32_t structure_type;
    const struct chained *next;
};

struct memory_request {
    struct chained head;
    uint64_t size;
};

struct import_request {
    struct chained head;
    uint32_t handle_type; /* 0 for no import */
};

struct command_buffer_request {
    struct chained head;
    uintptr_t pool;
    uint32_t level, count;
};

struct descriptor_set_request {
    struct chained head;
    uintptr_t pool;
    uint32_t count;
};

struct name_request {
    struct chained head;
    uint32_t object_type;
    uintptr_t handle;
    const char *name;
};

/* A longer chain of extensions is assumed to be circular. */
enum {
    MOST_EXTENSIONS = 32
};

static bool imports_memory(const struct chained *link)
{
    for (unsigned i = 0; i < MOST_EXTENSIONS && (link = link->next); i++)
        if (link->structure_type == IMPORT_FD || link->structure_type == IMPORT_HOST_POINTER)
            return ((const struct import_request *)link)->handle_type;
    return false;
}

void vulkan_memory(struct call *call)
{
    const struct memory_request *request = (const void *)call_argument(call, 1);
    if (!call->forwarded && request && !imports_memory(&request->head))
        call->operation.bytes = request->size;
}

static void take_from_pool(struct call *call, unsigned pool_type, struct member member,
                           uint32_t count)
{
    uintptr_t *handles = (uintptr_t *)call_argument(call, 2);
    struct operation *operation = &call->operation;
    if (!call->forwarded) {
        /* This precedes the table's effects, so the parent is the pool, not the device. */
        handle_use(operation, &(struct effect){.type = (uint8_t)pool_type, .flags = EFFECT_PARENT},
                   member.pool);
        return;
    }
    const struct effect create = {
        .kind = EFFECT_NEW, .type = (uint8_t)member.type, .flags = EFFECT_SHARED};
    for (uint32_t i = 0; i < count; i++) {
        /* A real failure sets all the handles to null, so an injected one must too. */
        if (!call->succeeded && settings.fail_at)
            handles[i] = 0;
        if (!call->succeeded || !(member.handle = handles[i]))
            continue;
        if (members_add(member))
            handle_create(operation, &create, member.handle);
        else
            ledger_stop(TROUBLE_MEMORY, 0);
    }
}

void vulkan_command_buffers(struct call *call)
{
    const struct command_buffer_request *request = (const void *)call_argument(call, 1);
    if (request)
        take_from_pool(call, TYPE_VkCommandPool,
                       (struct member){request->pool, 0, TYPE_VkCommandBuffer}, request->count);
}

void vulkan_descriptor_sets(struct call *call)
{
    const struct descriptor_set_request *request = (const void *)call_argument(call, 1);
    if (request)
        take_from_pool(call, TYPE_VkDescriptorPool,
                       (struct member){request->pool, 0, TYPE_VkDescriptorSet}, request->count);
}

static unsigned member_type_of(const struct call *call)
{
    unsigned id = call->function->id;
    return id == FUNCTION_vkFreeCommandBuffers || id == FUNCTION_vkDestroyCommandPool
               ? TYPE_VkCommandBuffer
               : TYPE_VkDescriptorSet;
}

void vulkan_free_members(struct call *call)
{
    const uintptr_t *handles = (const uintptr_t *)call_argument(call, 3);
    for (uint32_t i = 0; !call->forwarded && handles && i < (uint32_t)call_argument(call, 2); i++)
        members_remove((struct member){call_argument(call, 1), handles[i], member_type_of(call)});
}

void vulkan_empty_pool(struct call *call)
{
    unsigned type = member_type_of(call);
    for (uintptr_t handle;
         !call->forwarded && (handle = members_take(call_argument(call, 1), type));) {
        /*
         * The member may be left over from a leaked pool of a destroyed device, which had the same
         * address as this pool.
         */
        const struct ledger_handle *record = index_peek(call->operation.cache, type, handle).record;
        if (record && LOAD(record->count) && !family_has_ended_ancestor(record))
            handle_release(&call->operation, type, handle);
    }
}

void vulkan_swapchain_images(struct call *call)
{
    const uintptr_t *images = (const uintptr_t *)call_argument(call, 3);
    for (uint32_t i = 0; call->succeeded && images && i < *(const uint32_t *)call_argument(call, 2);
         i++)
        handle_lend(&call->operation, TYPE_VkImage, images[i]);
}

/* A batch that was deferred, or that partly failed, may make pipelines that are not recorded. */
void vulkan_deferrable(struct call *call)
{
    if (call->forwarded && !call->succeeded)
        misuse_expect_unseen_creates(call->function->api);
}

/*
 * Vulkan numbers object types in its own way, so the type is found from the handle's value. The
 * name is set only if exactly one type has a live handle with that value.
 */
void vulkan_name(struct call *call)
{
    const struct name_request *request = (const void *)call_argument(call, 1);
    if (!call->succeeded || !request->name)
        return;
    unsigned found = 0, matches = 0;
    for (unsigned type = 0; type < TYPE_COUNT; type++) {
        const struct ledger_handle *record =
            api_types[type].api == API_vulkan
                ? index_peek(call->operation.cache, type, request->handle).record
                : NULL;
        if (record && LOAD(record->count))
            found = type, matches++;
    }
    if (matches == 1)
        handle_set_name(call->operation.cache, found, request->handle, request->name);
}
