#include "linker/image.h"

#include "linker/link_map.h"
#include "linker/loader.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PAGE_SHIFT = 12,
    RETIRED_BUCKETS = 4096,
};

uint32_t image_unloads;
uint32_t image_closes_in_flight;
static THREAD_LOCAL uint32_t own_closes;
static struct image *images;
/* Unloaded images, by identity. One that is loaded again keeps its record, and so its stacks. */
static struct image *retired[RETIRED_BUCKETS];
static struct image nowhere;
static struct image *machine;
static uintptr_t pages_outside_images[256];
static PER_PROCESS uint8_t lock;

static NOINLINE uint64_t identity_of(const struct elf_image *elf)
{
    uint8_t id[32];
    uint64_t hash = mix(elf->start) ^ elf->end;
    for (size_t i = 0, size = elf_build_id(elf, id, sizeof id); i < size; i++)
        hash = mix(hash ^ id[i]);
    for (const char *c = elf->path; *c; c++)
        hash = mix(hash ^ (unsigned char)*c);
    return hash;
}

static struct code_range range_of(const struct elf_image *elf, const char *name)
{
    const ElfW(Sym) *symbol = elf_find_symbol(elf, name);
    return symbol ? (struct code_range){elf->bias + symbol->st_value, symbol->st_size}
                  : (struct code_range){0};
}

/* The program itself has an empty path. */
static bool is_named_python(const char *path)
{
    static char program[256];
    if (!*path)
        path = readlink("/proc/self/exe", program, sizeof program - 1) > 0
                   ? program
                   : (const char *)getauxval(AT_EXECFN);
    return strstr(basename(path), "python");
}

static void describe(struct image *image, bool precedes_own)
{
    /* Any code that these functions call is cleaning up for the end of the process. */
    static const char *const exit_functions[] = {"exit", "Py_FinalizeEx", "ijl_atexit_hook"};
    for (size_t i = 0; i < COUNT_OF(exit_functions) && !image->exit_function.size; i++)
        image->exit_function = range_of(&image->elf, exit_functions[i]);
    image->python_evaluator = range_of(&image->elf, "_PyEval_EvalFrameDefault");
    image->is_only_python = image->python_evaluator.size && is_named_python(image->elf.path);
    image->machine = machine_of(&image->elf);
    image->precedes_own = precedes_own;
    for (unsigned api = 0; api < API_COUNT && !elf_is_own(&image->elf); api++)
        if (elf_find_function(&image->elf, apis[api].marker))
            image->runtime_of |= 1U << api;
}

/* Without a build-id, a file that is loaded again may have been rebuilt in between. */
static NOINLINE uint64_t stamp_of(const struct elf_image *elf)
{
    static uint64_t unknown_files;
    uint8_t first_id_byte;
    struct stat file;
    if (elf_build_id(elf, &first_id_byte, 1))
        return 0;
    if (stat(elf->path, &file) != 0)
        return ADD(unknown_files, 1);
    uint64_t changed = mix((uint64_t)file.st_ctim.tv_sec) + (uint64_t)file.st_ctim.tv_nsec;
    return mix(mix(mix(file.st_ino) + (uint64_t)file.st_size) + changed);
}

static struct image **retired_list(uint64_t identity, uint64_t stamp)
{
    return &retired[mix(identity + stamp) % RETIRED_BUCKETS];
}

static struct image *revive(uint64_t identity, uint64_t stamp)
{
    struct image **link = retired_list(identity, stamp);
    while (*link && ((*link)->identity != identity || (*link)->file_stamp != stamp))
        link = &(*link)->next;
    struct image *image = *link;
    if (image)
        *link = image->next;
    return image;
}

static NOINLINE struct image *add(const struct elf_image *elf, uint64_t identity, uint64_t stamp)
{
    size_t path_size = strlen(elf->path) + 1;
    struct image *image = memory_keep(sizeof *image + path_size);
    if (!image)
        return NULL;
    *image = (struct image){.elf = *elf, .identity = identity, .file_stamp = stamp};
    image->range = (struct indexed_range){.start = elf->start, .size = elf->end - elf->start};
    image->elf.path = memcpy(image + 1, elf->path, path_size);
    describe(image, loader_precedes_own(elf));
    return image;
}

static struct image *loaded_at(uintptr_t address)
{
    struct indexed_range *range = address_index_find(address);
    return range ? (struct image *)((char *)range - offsetof(struct image, range)) : NULL;
}

/* Runs inside link_map_visit, whose lock keeps the object from being unloaded meanwhile. */
static int remember_holder(struct dl_phdr_info *info, size_t size, void *address)
{
    (void)size;
    struct elf_image elf = elf_from_info(info);
    if (!elf_contains(&elf, (uintptr_t)address))
        return 0;
    uint64_t identity = identity_of(&elf), stamp = stamp_of(&elf);
    lock_take(&lock);
    struct image *image;
    if (!loaded_at(elf.start) &&
        ((image = revive(identity, stamp)) || (image = add(&elf, identity, stamp)))) {
        BUMP(image->loads, 1);
        image->next = images;
        STORE(image->unloaded, false);
        STORE(images, image);
        address_index_add(&image->range);
        if (image->machine && !image_of_machine())
            STORE(machine, image);
    }
    lock_drop(&lock);
    return 1;
}

NOINLINE struct image *image_at(uintptr_t address)
{
    struct image *image = loaded_at(address);
    uintptr_t page = address >> PAGE_SHIFT;
    uintptr_t *known_outside = &pages_outside_images[page % COUNT_OF(pages_outside_images)];
    if (image || LOAD(*known_outside) == page)
        return image ? image : &nowhere;

    int cancel_state = slow_work_begin();
    if (!link_map_visit(remember_holder, (void *)address)) {
        /*
         * A stack walk may end in generated code, and never reach the virtual machine that made it.
         */
        uintptr_t in_machine = image_of_machine() ? 0 : machine_find();
        if (in_machine)
            link_map_visit(remember_holder, (void *)in_machine);
        STORE(*known_outside, page);
    }
    slow_work_end(cancel_state);
    image = loaded_at(address);
    return image ? image : &nowhere;
}

struct image *image_of_machine(void)
{
    struct image *image = LOAD(machine);
    return image && !LOAD(image->unloaded) ? image : NULL;
}

bool image_is_on_a_stack(uintptr_t address)
{
    const struct image *image = loaded_at(address);
    return image && (LOAD(image->module) || LOAD(image->is_provider));
}

void image_expect_load(void)
{
    for (size_t i = 0; LOAD(images) && i < COUNT_OF(pages_outside_images); i++)
        STORE(pages_outside_images[i], 0);
}

static NOINLINE struct image *identify(const struct dl_phdr_info *info)
{
    struct elf_image elf = elf_from_info(info);
    struct image *image = loaded_at(elf.start);
    return image && image->elf.bias == elf.bias && image->identity == identity_of(&elf) ? image
                                                                                        : NULL;
}

static int mark_listed(struct dl_phdr_info *info, size_t size, void *has_loaded_since)
{
    (void)size;
    /* Only a load can put another object at a known address, so without one the address will do. */
    struct image *image = *(bool *)has_loaded_since ? NULL : loaded_at((uintptr_t)info->dlpi_phdr);
    if (!image || image->elf.headers != info->dlpi_phdr)
        image = identify(info);
    if (image)
        image->is_listed = true;
    return 0;
}

/* Writes only the entries that are set. Most are not, and an unwritten page takes no memory. */
static void forget_exports(struct image *image)
{
    void **exports = LOAD(image->exports);
    for (size_t i = 0; exports && i < FUNCTION_COUNT; i++)
        if (LOAD(exports[i]))
            STORE(exports[i], NULL);
}

static void retire(struct image **link)
{
    struct image *image = *link, **list = retired_list(image->identity, image->file_stamp);
    STORE(image->unloaded, true);
    address_index_remove(&image->range);
    STORE(*link, image->next);
    image->next = *list;
    *list = image;
    forget_exports(image);
    if (LOAD(image->is_provider)) {
        forget_exports(&nowhere);
        for (struct image *other = images; other; other = other->next)
            forget_exports(other);
    }
    ADD(image_unloads, 1);
}

static void retire_unlisted(bool has_loaded_since)
{
    link_map_visit(mark_listed, &has_loaded_since);
    for (struct image **link = &images; *link;) {
        if ((*link)->is_listed) {
            (*link)->is_listed = false;
            link = &(*link)->next;
        } else {
            retire(link);
        }
    }
}

/* Runs inside link_map_visit, so that the dynamic linker's lock is always taken before ours. */
static int retire_unloaded(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    static unsigned long long loads_seen, removals_seen;
    lock_take(&lock);
    if (!info->dlpi_subs || info->dlpi_subs != removals_seen) {
        retire_unlisted(!info->dlpi_adds || info->dlpi_adds != loads_seen);
        loads_seen = info->dlpi_adds;
        removals_seen = info->dlpi_subs;
    }
    lock_drop(&lock);
    return 1;
}

COLD void image_check_unloads(void)
{
    int cancel_state = slow_work_begin();
    link_map_visit(retire_unloaded, NULL);
    slow_work_end(cancel_state);
}

void image_begin_close(void)
{
    own_closes++;
    ADD(image_closes_in_flight, 1);
}

void image_end_close(void)
{
    if (LOAD(images))
        image_check_unloads();
    SUBTRACT(image_closes_in_flight, 1);
    own_closes--;
}

void image_after_fork(void)
{
    if (image_closes_in_flight != own_closes && images)
        image_check_unloads();
    image_closes_in_flight = own_closes;
}
