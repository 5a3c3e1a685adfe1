/* Quirks that work out the sizes of Level Zero's memory and images from their descriptors. */
#include "calls/quirk.h"
#include "calls/quirks/sizes.h"

/* These values are copied from ze_api.h, so that the build does not need that header. */
enum {
    IMPORT_FD = 0x19,
    IMPORT_WIN32 = 0x22,
    PITCHED_IMAGE = 0x2001f,
    MAPPED_SYSTEM_MEMORY = 0x20037,
    IMAGE_1D_ARRAY = 1,
    IMAGE_2D = 2,
    IMAGE_2D_ARRAY = 3,
    IMAGE_3D = 4,
    IMAGE_BUFFER = 5,
};

/* A longer chain of extensions is assumed to be circular. */
enum {
    MOST_EXTENSIONS = 32
};

struct description {
    uint32_t structure_type;
    uintptr_t next;
};

struct physical_memory_description {
    struct description head;
    uint32_t flags;
    size_t size;
};

struct image_description {
    struct description head;
    uint32_t flags, type, layout, format_type, swizzles[4];
    uint64_t width;
    uint32_t height, depth, array_levels, mip_levels;
};

/* Whether an extension in the descriptor's chain gives the object memory that exists already. */
static bool borrows_memory(const struct description *link)
{
    for (unsigned i = 0; link && i < MOST_EXTENSIONS; i++) {
        link = sizes_descriptor(link->next, sizeof *link);
        uint32_t type = link ? link->structure_type : 0;
        if (type == IMPORT_FD || type == IMPORT_WIN32 || type == PITCHED_IMAGE ||
            type == MAPPED_SYSTEM_MEMORY)
            return true;
    }
    return false;
}

static void discount_if_borrowed(struct call *call, unsigned argument)
{
    if (!call->forwarded &&
        borrows_memory(sizes_descriptor(call_argument(call, argument), sizeof(struct description))))
        call->operation.bytes = 0;
}

void level_zero_memory(struct call *call)
{
    discount_if_borrowed(call, 1);
}

void level_zero_shared_memory(struct call *call)
{
    discount_if_borrowed(call, 1);
    discount_if_borrowed(call, 2);
}

void level_zero_physical_memory(struct call *call)
{
    const struct physical_memory_description *memory =
        call->forwarded ? NULL : sizes_descriptor(call_argument(call, 2), sizeof *memory);
    if (memory && !borrows_memory(&memory->head))
        call->operation.bytes = memory->size;
}

static uint32_t pixel_bits(uint32_t layout)
{
    // clang-format off
    static const uint8_t bits[] = {
        8, 16, 32, 16, 32, 32, 64, 64, 128, 32, 32, 16, 16, 16, /* 8 to 4_4_4_4 */
        8, 12, 16, 16, 16, 16, 32, 24, 32, 24, 16, 24, 32, 32,  /* Y8 to P216 */
        8, 16, 16, 8, 8, 64, 32, 12, 12, 8, 16, 16, 24, 24, 24, /* P8 to BRGP */
        24, 48, 96,                                             /* 8_8_8 to 32_32_32 */
    };
    // clang-format on
    return layout < COUNT_OF(bits) ? bits[layout] : 0;
}

void level_zero_image(struct call *call)
{
    const struct image_description *image =
        call->forwarded ? NULL : sizes_descriptor(call_argument(call, 2), sizeof *image);
    if (!image || borrows_memory(&image->head))
        return;
    bool is_array = image->type == IMAGE_1D_ARRAY || image->type == IMAGE_2D_ARRAY;
    call->operation.bytes = sizes_of_image(&(struct image_shape){
        .width = image->width,
        .height = image->type >= IMAGE_2D && image->type <= IMAGE_3D ? image->height : 0,
        .depth = image->type == IMAGE_3D ? image->depth : 0,
        .layers = is_array ? image->array_levels : 0,
        .levels = image->mip_levels,
        /* A buffer's width is in bytes. */
        .pixel_bits = image->type == IMAGE_BUFFER ? 8 : pixel_bits(image->layout)});
}
