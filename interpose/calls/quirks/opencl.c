/*
 * Quirks for OpenCL: the sizes of images and pipes, callbacks, the handles that are bound to a
 * kernel's arguments, and in-order queues.
 */
#include "calls/quirk.h"
#include "calls/quirks/sizes.h"
#include "handles/handle.h"
#include "handles/handle_index.h"
#include "handles/history.h"
#include "handles/misuse.h"
#include "linker/loader.h"

#include <string.h>

/* These values are copied from cl.h, so that the build does not need that header. */
enum {
    CHANNEL_ORDER_FIRST = 0x10b0,
    CHANNEL_TYPE_FIRST = 0x10d0,
    IMAGE_3D = 0x10f2,
    IMAGE_2D_ARRAY = 0x10f3,
    IMAGE_1D = 0x10f4,
    IMAGE_1D_ARRAY = 0x10f5,
    IMAGE_1D_BUFFER = 0x10f6,
    ARGUMENT_ADDRESS_QUALIFIER = 0x1196,
    ARGUMENT_TYPE_NAME = 0x1198,
    ADDRESS_PRIVATE = 0x119e,
    EXTERNAL_MEMORY_FIRST = 0x2060,
    EXTERNAL_MEMORY_LAST = 0x2067,
    DEVICE_HANDLE_LIST = 0x2051,
    QUEUE_PROPERTIES = 0x1093,
    QUEUE_OUT_OF_ORDER = 1,
};

struct image_format {
    uint32_t channel_order;
    uint32_t channel_type;
};

struct image_description {
    uint32_t type;
    size_t width, height, depth, array_size, row_pitch, slice_pitch;
    uint32_t mip_levels, samples;
    uintptr_t buffer;
};

static uint64_t pixel_bytes(uintptr_t format_address)
{
    const struct image_format *format = sizes_descriptor(format_address, sizeof *format);
    static const uint8_t channels[] = {1, 1, 2, 2, 3, 4, 4, 4, 1, 1, 2, 3, 4, 1, 1, 3, 4, 4, 4, 4};
    /* The bytes in one channel. For a packed type, the negated size of a whole pixel. */
    static const int8_t sizes[] = {1, 2, 1, 2, -2, -2, -4, 1, 2, 4, 1, 2, 4, 2, 4, -4, -4};
    if (!format || format->channel_order - CHANNEL_ORDER_FIRST >= COUNT_OF(channels) ||
        format->channel_type - CHANNEL_TYPE_FIRST >= COUNT_OF(sizes))
        return 0;
    int size =
        sizes[format->channel_type - CHANNEL_TYPE_FIRST]; // NOLINT(bugprone-signed-char-misuse)
    return (uint64_t)(size < 0 ? -size
                               : size * channels[format->channel_order - CHANNEL_ORDER_FIRST]);
}

static void measure_image(struct call *call, unsigned format_argument)
{
    const struct image_description *image =
        call->forwarded ? NULL
                        : sizes_descriptor(call_argument(call, format_argument + 1), sizeof *image);
    if (!image)
        return;
    /* An image made from a buffer shares its storage, and keeps it alive. */
    if (image->buffer) {
        call->operation.parent = index_peek(call->operation.cache, TYPE_cl_mem, image->buffer).ref;
        return;
    }
    bool is_line = image->type >= IMAGE_1D && image->type <= IMAGE_1D_BUFFER;
    bool is_array = image->type == IMAGE_1D_ARRAY || image->type == IMAGE_2D_ARRAY;
    call->operation.bytes = sizes_of_image(&(struct image_shape){
        .width = image->width,
        .height = is_line ? 0 : image->height,
        .depth = image->type == IMAGE_3D ? image->depth : 0,
        .layers = is_array ? image->array_size : 0,
        .levels = image->mip_levels,
        .pixel_bits = 8 * (uint32_t)pixel_bytes(call_argument(call, format_argument))});
}

void opencl_image(struct call *call)
{
    measure_image(call, 2);
}

/*
 * Imported memory counts 0 bytes. Only such memory has an external handle, or a list of devices,
 * among its properties.
 */
void opencl_discount_import(struct call *call)
{
    const uint64_t *key;
    for (uintptr_t at = call->forwarded ? 0 : call_argument(call, 1);
         (key = sizes_descriptor(at, sizeof *key)) && *key; at += 2 * sizeof *key) {
        if (*key == DEVICE_HANDLE_LIST ||
            (*key >= EXTERNAL_MEMORY_FIRST && *key <= EXTERNAL_MEMORY_LAST)) {
            call->operation.bytes = 0;
            return;
        }
    }
}

void opencl_image_with_properties(struct call *call)
{
    measure_image(call, 3);
    opencl_discount_import(call);
}

void opencl_image_2d(struct call *call)
{
    call->operation.bytes =
        pixel_bytes(call_argument(call, 2)) * call_argument(call, 3) * call_argument(call, 4);
}

void opencl_image_3d(struct call *call)
{
    opencl_image_2d(call);
    call->operation.bytes *= call_argument(call, 5);
}

void opencl_pipe(struct call *call)
{
    call->operation.bytes =
        (uint64_t)(uint32_t)call_argument(call, 2) * (uint32_t)call_argument(call, 3);
}

/* If the program passes a callback, the driver frees nothing and leaves that to the callback. */
void opencl_enqueue_free(struct call *call)
{
    call->keeps_handles = call_word(call, call->function->callback_word);
}

void opencl_link(struct call *call)
{
    if (call_word(call, call->function->callback_word))
        handle_expect_early_callback(TYPE_cl_program, !call->forwarded);
}

/*
 * Judges a kernel argument whose value is that of a dead handle. A 64-bit scalar can hold the same
 * bits, and only the kernel knows which it takes. So in this one case the recorder asks the driver.
 */
static void suspect_argument(struct call *call, uintptr_t kernel, uint32_t index, unsigned type,
                             uintptr_t address)
{
    int32_t (*get_info)(uintptr_t, uint32_t, uint32_t, size_t, void *, size_t *) =
        loader_find_function("clGetKernelArgInfo", call->target->provider->elf.start,
                             SCOPE_DEPENDENCIES);
    uint32_t qualifier = 0;
    char name[16] = "";
    if (!get_info ||
        get_info(kernel, index, ARGUMENT_ADDRESS_QUALIFIER, sizeof qualifier, &qualifier, NULL)) {
        misuse_stale(&call->operation, MISUSE_USE_AFTER_RELEASE, type, address, true);
        return;
    }
    get_info(kernel, index, ARGUMENT_TYPE_NAME, sizeof name - 1, name, NULL);
    if (qualifier != ADDRESS_PRIVATE || !strcmp(name, "sampler_t") || !strcmp(name, "queue_t"))
        misuse_stale(&call->operation, MISUSE_USE_AFTER_RELEASE, type, address, false);
}

static struct found_handle find_argument(const struct call *call, uintptr_t value)
{
    static const uint8_t types[] = {TYPE_cl_mem, TYPE_cl_sampler, TYPE_cl_command_queue};
    struct found_handle dead = {0};
    for (size_t i = 0; value && i < COUNT_OF(types); i++) {
        struct found_handle found = index_peek(call->operation.cache, types[i], value);
        if (found.record && LOAD(found.record->count))
            return found;
        if (!dead.record)
            dead = found;
    }
    return dead;
}

void opencl_set_argument(struct call *call)
{
    uintptr_t kernel = call_argument(call, 0), value = 0;
    uint32_t index = (uint32_t)call_argument(call, 1);
    if (call_argument(call, 2) == sizeof value && call_argument(call, 3))
        memcpy(&value, (const void *)call_argument(call, 3), sizeof value);
    struct found_handle argument = find_argument(call, value);
    bool is_dead = argument.record && !LOAD(argument.record->count);
    struct ledger_handle *record = index_lock(call->operation.cache, TYPE_cl_kernel, kernel).record;
    if (!record)
        return;
    bool kernel_is_alive = record->count;
    struct ledger_entry *entry =
        call->succeeded && (argument.record || record->history)
            ? history_entry(call->operation.cache, record, ROLE_ARGUMENT, index)
            : NULL;
    if (entry) {
        entry->first = is_dead ? 0 : argument.ref;
        entry->last = (uint32_t)value;
    }
    record_unlock(&record->lock);
    if (!call->forwarded && is_dead && kernel_is_alive)
        suspect_argument(call, kernel, index, LOAD(argument.record->head.tag), value);
}

struct stale_argument {
    uintptr_t address;
    uint32_t index;
    unsigned type;
};

static void find_stale_argument(const struct ledger_entry *entry, void *stale)
{
    if (entry->head.tag != ROLE_ARGUMENT || !entry->first)
        return;
    const struct ledger_handle *bound = ledger_at(entry->first);
    uintptr_t address = LOAD(bound->address);
    if (!LOAD(bound->count) && address && (uint32_t)address == entry->last)
        *(struct stale_argument *)stale =
            (struct stale_argument){address, entry->key, LOAD(bound->head.tag)};
}

/*
 * Setting a kernel's argument does not retain the handle, so the program must still own it at the
 * launch.
 */
void opencl_launch(struct call *call)
{
    uintptr_t kernel = call_argument(call, 1);
    struct ledger_handle *record =
        call->forwarded ? NULL : index_lock(call->operation.cache, TYPE_cl_kernel, kernel).record;
    if (!record)
        return;
    struct stale_argument stale = {0};
    if (record->count)
        history_visit(record, find_stale_argument, &stale);
    record_unlock(&record->lock);
    if (stale.address)
        suspect_argument(call, kernel, stale.index, stale.type, stale.address);
}

/* The argument is now a pointer, so any handle that was bound to it is forgotten. */
void opencl_set_pointer_argument(struct call *call)
{
    struct ledger_handle *record =
        call->succeeded
            ? index_lock(call->operation.cache, TYPE_cl_kernel, call_argument(call, 0)).record
            : NULL;
    if (!record)
        return;
    struct ledger_entry *entry = record->history
                                     ? history_entry(call->operation.cache, record, ROLE_ARGUMENT,
                                                     (uint32_t)call_argument(call, 1))
                                     : NULL;
    if (entry)
        entry->first = 0;
    record_unlock(&record->lock);
}

/*
 * Marks stacks that make in-order queues. SYCL's OpenCL adapter never releases the last event of
 * such a queue, and that leak is not the user's.
 */
static void note_order(struct call *call, uint64_t properties)
{
    struct ledger_stack *stack = call->succeeded ? call->operation.stack : NULL;
    if (stack && !(properties & QUEUE_OUT_OF_ORDER))
        __atomic_fetch_or(&stack->flags, STACK_MADE_ORDERED_QUEUE, __ATOMIC_RELAXED);
}

void opencl_queue(struct call *call)
{
    note_order(call, call_argument(call, 2));
}

void opencl_queue_with_properties(struct call *call)
{
    const uint64_t *pair = call->succeeded ? (const uint64_t *)call_argument(call, 2) : NULL;
    while (pair && pair[0] && pair[0] != QUEUE_PROPERTIES)
        pair += 2;
    note_order(call, pair && pair[0] ? pair[1] : 0);
}
