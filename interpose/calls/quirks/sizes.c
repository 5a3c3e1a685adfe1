#include "calls/quirks/sizes.h"

#include "base/base.h"

enum {
    SMALLEST_PAGE = 4096
};

static uint64_t times(uint64_t left, uint64_t right)
{
    uint64_t product;
    return __builtin_mul_overflow(left, right, &product) ? UINT64_MAX : product;
}

static uint64_t stored_length(uint64_t length, bool is_in_blocks)
{
    length = length ? length : 1;
    return is_in_blocks ? times((length - 1) / 4 + 1, 4) : length;
}

uint64_t sizes_of_image(const struct image_shape *shape)
{
    uint64_t width = shape->width, height = shape->height, depth = shape->depth, bits = 0;
    if (!width)
        return 0;
    /* Each level has half the lengths of the one before, and the last has a single pixel. */
    for (uint32_t level = 0; !level || (level < shape->levels && (width | height | depth));
         level++) {
        uint64_t plane = times(stored_length(width, shape->is_in_blocks),
                               stored_length(height, shape->is_in_blocks));
        uint64_t pixels = times(times(plane, depth ? depth : 1), shape->layers ? shape->layers : 1);
        if (__builtin_add_overflow(bits, times(pixels, shape->pixel_bits), &bits))
            return UINT64_MAX;
        width /= 2;
        height /= 2;
        depth /= 2;
    }
    return bits == UINT64_MAX ? UINT64_MAX : bits / 8;
}

const void *sizes_descriptor(uintptr_t address, size_t size)
{
    uintptr_t last_page = (address + size - 1) & ~(uintptr_t)(SMALLEST_PAGE - 1);
    bool is_readable = address && memory_is_readable(address) &&
                       (last_page <= address || memory_is_readable(last_page));
    return is_readable ? (const void *)address : NULL;
}
