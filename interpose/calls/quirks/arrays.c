/*
 * Quirks that work out the sizes of CUDA's and HIP's arrays. HIP has CUDA's descriptors, and also
 * some of its own.
 */
#include "calls/quirk.h"
#include "calls/quirks/sizes.h"

/* These values are copied from cuda.h, so that the build does not need that header. */
enum {
    LAYERED = 0x01,
    CUBEMAP = 0x04,
    SPARSE = 0x40,
    DEFERRED_MAPPING = 0x80,
    FIRST_BLOCK_FORMAT = 0x91,
    LAST_BLOCK_FORMAT = 0x9e,
};

struct extent {
    size_t width, height, depth;
};

struct array_format {
    uint32_t format, channels;
};

struct flat_description {
    size_t width, height;
    struct array_format format;
};

struct solid_description {
    struct extent extent;
    struct array_format format;
    uint32_t flags;
};

struct channel_description {
    uint32_t bits[4];
};

static uint32_t pixel_bits(struct array_format format)
{
    /* The bits in one channel, for the formats of integers, halves and floats. */
    static const uint8_t of_channel[] = {[0x01] = 8, 16, 32,          [0x08] = 8,
                                         16,         32, [0x10] = 16, [0x20] = 32};
    // clang-format off
    static const uint8_t of_pixel[] = {
        [0x50] = 32,                                            /* UNORM_INT_101010_2 */
        [0x91] = 4, 4, 8, 8, 8, 8, 4, 4, 8, 8, 8, 8, 8, 8,      /* BC1 to BC7, two of each */
        [0x9f] = 24,                                            /* P010 */
        [0xa1] = 24, 16, 32, 32, 16, 32, 32, 32, 32,            /* P016 to Y410 */
        [0xb0] = 12, 64, 24, 48, 24, 48,                        /* NV12 to YUV444_16bit */
        [0xc0] = 8, 16, 32, 16, 32, 64, 8, 16, 32, 16, 32, 64,  /* UNORM and SNORM */
    };
    // clang-format on
    if (format.format < COUNT_OF(of_channel))
        return of_channel[format.format] * format.channels;
    return format.format < COUNT_OF(of_pixel) ? of_pixel[format.format] : 0;
}

static struct image_shape shape_of(struct extent extent, uint32_t flags, uint32_t levels)
{
    bool has_layers = flags & (LAYERED | CUBEMAP);
    return (struct image_shape){.width = extent.width,
                                .height = extent.height,
                                .depth = has_layers ? 0 : extent.depth,
                                .layers = has_layers ? extent.depth : 0,
                                .levels = levels};
}

static uint64_t array_bytes(const struct solid_description *array, uint32_t levels)
{
    /* Such an array has no memory until the program maps some, which is counted already. */
    if (!array || (array->flags & (SPARSE | DEFERRED_MAPPING)))
        return 0;
    struct image_shape shape = shape_of(array->extent, array->flags, levels);
    shape.pixel_bits = pixel_bits(array->format);
    shape.is_in_blocks =
        array->format.format >= FIRST_BLOCK_FORMAT && array->format.format <= LAST_BLOCK_FORMAT;
    return sizes_of_image(&shape);
}

void array_flat(struct call *call)
{
    const struct flat_description *array =
        call->forwarded ? NULL : sizes_descriptor(call_argument(call, 1), sizeof *array);
    if (array)
        call->operation.bytes = array_bytes(
            &(struct solid_description){{array->width, array->height, 0}, array->format, 0}, 1);
}

static void measure_solid(struct call *call, uint32_t levels)
{
    if (!call->forwarded)
        call->operation.bytes = array_bytes(
            sizes_descriptor(call_argument(call, 1), sizeof(struct solid_description)), levels);
}

void array_solid(struct call *call)
{
    measure_solid(call, 1);
}

void array_mipmapped(struct call *call)
{
    measure_solid(call, (uint32_t)call_argument(call, 2));
}

/* A hipExtent is passed by value: on the stack on x86-64, and by its address on aarch64. */
static struct extent extent_at(const struct call *call, unsigned argument)
{
    return *(const struct extent *)(BY_MACHINE(true, false)
                                        ? (uintptr_t)&call->words[FIRST_STACK_WORD]
                                        : call_argument(call, argument));
}

/* On x86-64 the extent takes no register, so each argument after it comes one register earlier. */
static uint32_t argument_after_extent(const struct call *call, unsigned argument)
{
    return (uint32_t)call_argument(call, BY_MACHINE(argument - 1, argument));
}

static void measure_by_channels(struct call *call, struct image_shape shape)
{
    const struct channel_description *channels =
        sizes_descriptor(call_argument(call, 1), sizeof *channels);
    for (size_t i = 0; channels && i < COUNT_OF(channels->bits); i++)
        shape.pixel_bits += channels->bits[i];
    call->operation.bytes = sizes_of_image(&shape);
}

void hip_array_flat(struct call *call)
{
    if (!call->forwarded)
        measure_by_channels(call, (struct image_shape){.width = call_argument(call, 2),
                                                       .height = call_argument(call, 3)});
}

void hip_array_solid(struct call *call)
{
    if (!call->forwarded)
        measure_by_channels(call, shape_of(extent_at(call, 2), argument_after_extent(call, 3), 1));
}

void hip_array_mipmapped(struct call *call)
{
    if (!call->forwarded)
        measure_by_channels(call, shape_of(extent_at(call, 2), argument_after_extent(call, 4),
                                           argument_after_extent(call, 3)));
}

/* Here the width is in bytes. */
void hip_pitched_solid(struct call *call)
{
    if (call->forwarded)
        return;
    struct extent extent = extent_at(call, 1);
    call->operation.bytes = extent.width * extent.height * extent.depth;
}
