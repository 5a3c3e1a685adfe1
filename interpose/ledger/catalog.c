#include "ledger/catalog.h"

#include "ledger/ledger.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    USER_TYPES = TYPE_user_15 - TYPE_user_0 + 1,
    LONGEST_USER_TYPE = 63,
};

static ledger_ref modules[FRAME_LAST_MODULE + 1];

static PER_PROCESS struct {
    uint8_t lock;
    uint16_t module_count;
    bool types[TYPE_COUNT];
    ledger_ref functions[ENTRY_COUNT];
} catalog;

/* Not PER_PROCESS: a forked child keeps the names. */
static char user_names[USER_TYPES][sizeof USER_TYPE_PREFIX + LONGEST_USER_TYPE];
static uint32_t user_types_named;

static unsigned find_user_type(const char *name)
{
    for (unsigned i = 0; i < LOAD(user_types_named); i++)
        if (strncmp(user_names[i] + strlen(USER_TYPE_PREFIX), name, LONGEST_USER_TYPE) == 0)
            return TYPE_user_0 + i;
    return TYPE_COUNT;
}

unsigned catalog_user_type(const char *name)
{
    unsigned type = find_user_type(name);
    if (type != TYPE_COUNT)
        return type;
    lock_take(&catalog.lock);
    if (find_user_type(name) == TYPE_COUNT && user_types_named < USER_TYPES) {
        struct writer writer = WRITER(user_names[user_types_named]);
        write_text(&writer, USER_TYPE_PREFIX);
        write_text(&writer, name);
        BUMP(user_types_named, 1);
    }
    lock_drop(&catalog.lock);
    return find_user_type(name);
}

const char *catalog_type_name(unsigned type)
{
    return api_types[type].api == API_user ? user_names[type - TYPE_user_0] : api_types[type].name;
}

bool catalog_type(unsigned type)
{
    lock_take(&catalog.lock);
    ledger_ref ref = catalog.types[type] ? 0 : ledger_allocate(NULL, sizeof(struct ledger_type));
    if (ref) {
        struct ledger_type *record = ledger_at(ref);
        record->name = ledger_add_text(catalog_type_name(type));
        record->api = ledger_add_text(apis[api_types[type].api].name);
        record->released_by = ledger_add_text(api_types[type].released_by);
        record->flags = api_types[type].flags;
        catalog.types[type] = record->name && record->api && record->released_by;
        if (catalog.types[type])
            ledger_publish(&record->head, LEDGER_TYPE, type);
    }
    bool described = catalog.types[type];
    lock_drop(&catalog.lock);
    return described;
}

ledger_ref catalog_function(const struct api_function *function)
{
    ledger_ref *known = &catalog.functions[function->id];
    if (LOAD(*known))
        return *known;
    lock_take(&catalog.lock);
    ledger_ref ref = *known ? 0 : ledger_allocate(NULL, sizeof(struct ledger_function));
    if (ref) {
        struct ledger_function *record = ledger_at(ref);
        record->name = ledger_add_text(function->shown_as ? function->shown_as : function->name);
        record->api = ledger_add_text(apis[function->api].name);
        record->undone_by = ledger_add_text(function->undone_by);
        if (record->name && record->api) {
            ledger_publish(&record->head, LEDGER_FUNCTION, 0);
            STORE(*known, ref);
        }
    }
    lock_drop(&catalog.lock);
    return LOAD(*known);
}

static char line[PATH_MAX + 128];

/* /proc/self/map_files names a mapping's file quickly, but needs the mapping's exact bounds. */
static const char *path_of_first_segment(const struct elf_image *elf)
{
    static char link[64];
    const ElfW(Phdr) *header = elf->headers, *end = header + elf->header_count;
    while (header < end && header->p_type != PT_LOAD)
        header++;
    if (header == end)
        return NULL;
    uintptr_t within_page = (uintptr_t)getpagesize() - 1, start = elf->bias + header->p_vaddr;
    struct writer writer = WRITER(link);
    write_text(&writer, "/proc/self/map_files/");
    write_number(&writer, start & ~within_page, 16);
    write_text(&writer, "-");
    write_number(&writer, (start + header->p_filesz + within_page) & ~within_page, 16);
    ssize_t length = readlink(link, line, sizeof line - 1);
    if (length <= 0 || *line != '/')
        return NULL;
    line[length] = '\0';
    return line;
}

/* The slow way: this reads a line of /proc/self/maps for each mapping below the address. */
static const char *path_among_mappings(uintptr_t address)
{
    static char block[4096];
    int descriptor = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    const char *path = NULL;
    size_t length = 0;
    for (ssize_t got;
         descriptor >= 0 && !path && (got = read(descriptor, block, sizeof block)) > 0;) {
        for (ssize_t i = 0; i < got && !path; i++) {
            if (block[i] != '\n') {
                line[length] = block[i];
                length += length < sizeof line - 1;
                continue;
            }
            line[length] = '\0';
            length = 0;
            char *rest;
            if (strtoul(line, &rest, 16) <= address && address < strtoul(rest + 1, NULL, 16))
                path = strchr(line, '/');
        }
    }
    if (descriptor >= 0)
        close(descriptor);
    /* The kernel writes a newline in a name as an octal escape. */
    for (char *escape = line; path && (escape = strstr(escape, "\\012"));) {
        *escape = '\n';
        memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
    }
    return path;
}

/*
 * Asks the kernel unless the path is absolute: the dynamic linker has no name for the program, and
 * a relative name may have gone stale.
 */
static const char *path_of(const struct elf_image *elf)
{
    if (*elf->path == '/')
        return elf->path;
    const char *path = path_of_first_segment(elf);
    if (!path)
        path = path_among_mappings(elf->start);
    return path ? path : elf->path;
}

static uint16_t add_module(const struct image *image)
{
    const char *path = path_of(&image->elf);
    ledger_ref path_ref = catalog.module_count < FRAME_LAST_MODULE ? ledger_add_text(path) : 0;
    ledger_ref ref = path_ref ? ledger_allocate(NULL, sizeof(struct ledger_module)) : 0;
    if (!ref)
        return 0;
    struct ledger_module *module = ledger_at(ref);
    module->path = path_ref;
    module->number = ++catalog.module_count;
    module->flags =
        (image->runtime_of ? MODULE_IS_RUNTIME : 0) | (*image->elf.path ? 0 : MODULE_IS_PROGRAM);
    module->flags |= LOAD(image->role.layer_of) ? MODULE_IS_LOADER_LAYER : 0;
    module->flags |= (uint8_t)(image->machine << MODULE_MACHINE_SHIFT);
    module->loaded_ms = ledger_now_ms();
    module->load_address = image->elf.bias;
    module->build_id_size =
        (uint8_t)elf_build_id(&image->elf, module->build_id, sizeof module->build_id);
    struct stat status;
    if (!module->build_id_size && stat(path, &status) == 0)
        module->modified_unix_ns =
            (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    ledger_publish(&module->head, LEDGER_MODULE, 0);
    modules[module->number] = ref;
    return module->number;
}

uint16_t catalog_module(struct image *image)
{
    uint64_t ledger = ledger_current(), known = LOAD(image->module);
    if (known >> 16 == ledger)
        return (uint16_t)known;
    int cancel_state = slow_work_begin();
    lock_take(&catalog.lock);
    if (image->module >> 16 != ledger)
        STORE(image->module, ledger << 16 | add_module(image));
    uint16_t number = (uint16_t)image->module;
    lock_drop(&catalog.lock);
    slow_work_end(cancel_state);
    return number;
}

const char *catalog_frame_path(uint64_t frame)
{
    uint64_t number = frame >> FRAME_SHIFT;
    if (number == FRAME_NO_MODULE || number > catalog.module_count)
        return NULL;
    const struct ledger_module *module = ledger_at(modules[number]);
    return ((const struct ledger_text *)ledger_at(module->path))->bytes;
}
