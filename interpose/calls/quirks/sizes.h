/*
 * Helps quirks to work out a size from a descriptor. The size is that of the elements that the
 * program asks for; a driver may add padding.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct image_shape {
    uint64_t width, height, depth; /* 0 for a dimension that the image lacks */
    uint64_t layers;               /* unlike the depth, the same at each mipmap level */
    uint32_t levels;
    uint32_t pixel_bits;
    bool is_in_blocks; /* compressed formats store whole blocks of 4 by 4 pixels */
};

/* Returns bytes, or UINT64_MAX if the size overflows. */
uint64_t sizes_of_image(const struct image_shape *shape);

/*
 * Returns the descriptor at an address, or NULL if it cannot be read. A quirk reads it before the
 * driver does, and must not crash on a bad pointer in a call that the driver would simply refuse.
 */
const void *sizes_descriptor(uintptr_t address, size_t size);
