/*
 * Quirks for the Unified Runtime: when its loader shuts down, and the sizes of images and pitched
 * memory.
 */
#include "calls/quirk.h"
#include "calls/quirks/sizes.h"
#include "calls/runtime.h"

/* The loader counts its users, and unloads its adapters when the last one has gone. */
static uint32_t users;

void unified_runtime_start(struct call *call)
{
    if (call->succeeded && ADD(users, 1))
        runtime_set_shut_down(API_unified_runtime, false);
}

void unified_runtime_stop(struct call *call)
{
    call->ends_others = true;
    if (call->succeeded && LOAD(users) && SUBTRACT(users, 1) == 0)
        runtime_set_shut_down(API_unified_runtime, true);
}

/* Releasing an adapter's last reference frees the adapter's objects too. */
void unified_runtime_release_adapter(struct call *call)
{
    call->ends_others = true;
}

/* These values are copied from ur_api.h, so that the build does not need that header. */
enum {
    IMAGE_3D = 1,
    IMAGE_2D_ARRAY = 2,
    IMAGE_1D = 3,
    IMAGE_1D_ARRAY = 4,
    IMAGE_CUBEMAP = 0x2000,
    CUBE_FACES = 6,
};

struct image_format {
    uint32_t channel_order;
    uint32_t channel_type;
};

struct image_description {
    uint32_t structure_type;
    const void *next;
    uint32_t type;
    size_t width, height, depth, array_size, row_pitch, slice_pitch;
    uint32_t mip_levels, samples;
};

static uint32_t pixel_bits(const struct image_format *format)
{
    static const uint8_t channels[] = {1, 1, 2, 2, 3, 4, 4, 4, 4, 1, 1, 2, 3, 4, 4};
    /* The bits in one channel. For a packed type, the negated size of a whole pixel. */
    static const int16_t sizes[] = {8, 16, 8, 16, -16, -16, -32, 8, 16, 32, 8, 16, 32, 16, 32};
    if (!format || format->channel_order >= COUNT_OF(channels) ||
        format->channel_type >= COUNT_OF(sizes))
        return 0;
    int size = sizes[format->channel_type];
    return (uint32_t)(size < 0 ? -size : size * channels[format->channel_order]);
}

/* Measures an image, or the memory of a bindless image. */
void unified_runtime_image(struct call *call)
{
    const struct image_description *image =
        call->forwarded ? NULL : sizes_descriptor(call_argument(call, 3), sizeof *image);
    if (!image)
        return;
    bool is_line = image->type == IMAGE_1D || image->type == IMAGE_1D_ARRAY;
    bool is_array = image->type == IMAGE_1D_ARRAY || image->type == IMAGE_2D_ARRAY;
    uint64_t faces = image->type == IMAGE_CUBEMAP ? CUBE_FACES : 0;
    call->operation.bytes = sizes_of_image(&(struct image_shape){
        .width = image->width,
        .height = is_line ? 0 : image->height,
        .depth = image->type == IMAGE_3D ? image->depth : 0,
        .layers = is_array ? image->array_size : faces,
        .levels = image->mip_levels,
        .pixel_bits =
            pixel_bits(sizes_descriptor(call_argument(call, 2), sizeof(struct image_format)))});
}

void unified_runtime_pitched(struct call *call)
{
    call->operation.bytes = call_argument(call, 4) * call_argument(call, 5);
}
