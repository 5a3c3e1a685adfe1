#include "entry/driver_tables.h"

#include "entry/binding.h"
#include "ledger/notes.h"

enum {
    PLATFORM_INFO_SLOT = 1,
    PLATFORM_VERSION = 0x0901,
    MOST_PLATFORMS = 8,
};

typedef void **const *platform;

static PER_PROCESS uint8_t lock;

void driver_tables_note_lookup(const struct api_function *function, void *found)
{
    if (found && api_function_id(function) == FUNCTION_clGetExtensionFunctionAddress)
        STORE(image_at((uintptr_t)found)->driver_lookup, found);
}

/* Nothing marks a table's end, but each version of OpenCL has added to it. */
static SELDOM size_t count_slots(platform id)
{
    static const struct {
        int version;
        uint8_t slots;
    } lengths[] = {{30, 149}, {22, 146}, {21, 144}, {20, 137}, {12, 109}, {11, 89}, {10, 74}};
    int32_t (*get_info)(platform, uint32_t, size_t, void *, size_t *) = (*id)[PLATFORM_INFO_SLOT];
    char text[512] = "";
    if (!get_info || get_info(id, PLATFORM_VERSION, sizeof text, text, NULL))
        return 0;
    const char *number = text + sizeof "OpenCL";
    for (size_t i = 0; i < COUNT_OF(lengths) && number[1] == '.'; i++)
        if ((number[0] - '0') * 10 + number[2] - '0' >= lengths[i].version)
            return lengths[i].slots;
    return 0;
}

static void put_stubs(const struct api_function *shower, platform id)
{
    void **table = *id;
    const struct image *owner = image_at((uintptr_t)table);
    size_t count = count_slots(id), missed = !count;
    for (size_t i = 0; i < count && i < shower->slot_count; i++) {
        if (shower->slots[i] == NO_FUNCTION || !table[i] || elf_is_own_code((uintptr_t)table[i]))
            continue;
        void *stub = binding_wrap_slot(&api_functions[shower->slots[i]], table[i]);
        lock_take(&lock);
        if (owner->elf.end)
            elf_rebind(&owner->elf, &table[i], stub);
        else if (memory_is_writable((uintptr_t)&table[i]))
            STORE(table[i], stub);
        missed += table[i] != stub;
        lock_drop(&lock);
    }
    if (missed)
        notes_add(NOTE_UNMODELLED, "the dispatch table of an OpenCL driver");
}

static void watch(const struct api_function *shower, struct image *driver)
{
    void *(*look_up)(const char *) = LOAD(driver->driver_lookup);
    if (!look_up || LOAD(driver->tables_watched_in) == LOAD(driver->loads))
        return;
    int32_t (*list)(uint32_t, platform *, uint32_t *) = look_up("clIcdGetPlatformIDsKHR");
    platform ids[MOST_PLATFORMS];
    uint32_t count = 0;
    if (!list || list(MOST_PLATFORMS, ids, &count) != 0)
        return;
    for (uint32_t i = 0; i < count && i < MOST_PLATFORMS; i++)
        put_stubs(shower, ids[i]);
    STORE(driver->tables_watched_in, LOAD(driver->loads));
}

static struct image *driver_of(uintptr_t handle)
{
    void *const *table = memory_is_readable(handle) ? *(void *const *const *)handle : NULL;
    const void *slot = table ? &table[PLATFORM_INFO_SLOT] : NULL;
    return image_at(memory_is_readable((uintptr_t)slot) ? *(const uintptr_t *)slot : 0);
}

COLD void driver_tables_watch(struct call *call)
{
    if (call->succeeded)
        watch(call->function, call->function->result == RESULT_STATUS ? call->target->provider
                                                                      : driver_of(call->result));
}
