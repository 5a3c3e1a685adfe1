#include "entry/driver_tables.h"

#include "entry/binding.h"
#include "ledger/notes.h"

#include <errno.h>

enum {
    PLATFORM_INFO_SLOT = 1,
    PLATFORM_VERSION = 0x0901,
    MOST_PLATFORMS = 8,
    MOST_DRIVERS = 16,
};

typedef void **const *platform;

typedef void *function_finder(platform id, const char *name);

/* This value in slot 0 tells a loader to ask for each function by name (cl_khr_icd 2.0). */
static const uintptr_t ASK_BY_NAME_TAG = 0x4f50454e434c3331;

static PER_PROCESS uint8_t lock;
static struct image *drivers[MOST_DRIVERS];
static bool has_missed_a_slot;

void driver_tables_note_lookup(const struct api_function *function, void *found)
{
    if (!found || function->id != FUNCTION_clGetExtensionFunctionAddress)
        return;
    struct image *driver = image_at((uintptr_t)found);
    lock_take(&lock);
    size_t i = 0;
    while (i < MOST_DRIVERS - 1 && drivers[i] && drivers[i] != driver &&
           !LOAD(drivers[i]->unloaded))
        i++;
    STORE(driver->driver_lookup, found);
    STORE(drivers[i], driver);
    lock_drop(&lock);
}

/* Nothing marks a table's end, so its length follows from the platform's version of OpenCL. */
static NOINLINE size_t count_slots(platform id)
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

/*
 * A table with ASK_BY_NAME_TAG may end anywhere. So a slot counts only if it holds the function
 * that the driver returns for the slot's name.
 */
static bool has_named_function(platform id, size_t slot, const char *name, function_finder *find)
{
    return find && memory_is_readable((uintptr_t) & (*id)[slot]) && (*id)[slot] == find(id, name);
}

static void put_stubs(const struct api_function *table_function, platform id, function_finder *find)
{
    void **table = *id;
    const struct image *owner = image_at((uintptr_t)table);
    bool is_tagged = (uintptr_t)table[0] == ASK_BY_NAME_TAG;
    size_t count = is_tagged ? table_function->slot_count : count_slots(id), missed = !count;
    for (size_t i = 0; i < count && i < table_function->slot_count; i++) {
        if (table_function->slots[i] == NO_FUNCTION ||
            (is_tagged &&
             !has_named_function(id, i, api_functions[table_function->slots[i]].name, find)) ||
            !table[i] || elf_is_own_code((uintptr_t)table[i]))
            continue;
        void *stub = binding_wrap_slot(&api_functions[table_function->slots[i]], table[i]);
        lock_take(&lock);
        if (owner->elf.end)
            elf_rebind(&owner->elf, &table[i], stub);
        else if (memory_is_writable((uintptr_t)&table[i]))
            STORE(table[i], stub);
        missed += table[i] != stub;
        lock_drop(&lock);
    }
    if (missed)
        STORE(has_missed_a_slot, true);
}

static void watch(const struct api_function *table_function, struct image *driver)
{
    void *(*look_up)(const char *) = LOAD(driver->driver_lookup);
    uint32_t load = LOAD(driver->loads);
    if (LOAD(driver->unloaded) || LOAD(driver->tables_watched_in) == load)
        return;
    int32_t (*list)(uint32_t, platform *, uint32_t *) = look_up("clIcdGetPlatformIDsKHR");
    platform ids[MOST_PLATFORMS];
    uint32_t count = 0;
    if (!list || list(MOST_PLATFORMS, ids, &count) != 0)
        return;
    for (uint32_t i = 0; i < count && i < MOST_PLATFORMS; i++)
        put_stubs(table_function, ids[i], look_up("clIcdGetFunctionAddressForPlatformKHR"));
    STORE(driver->tables_watched_in, load);
}

COLD void driver_tables_watch(const struct api_function *table_function)
{
    /* A driver may ask for the platforms while the recorder is asking that driver for them. */
    static THREAD_LOCAL bool is_watching;
    if (is_watching)
        return;
    int saved_errno = errno;
    is_watching = true;
    for (size_t i = 0; i < MOST_DRIVERS && LOAD(drivers[i]); i++)
        watch(table_function, LOAD(drivers[i]));
    is_watching = false;
    if (LOAD(has_missed_a_slot))
        notes_add(NOTE_UNMODELLED, "the dispatch table of an OpenCL driver");
    errno = saved_errno;
}
