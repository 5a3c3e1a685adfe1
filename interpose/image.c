#include "image.h"

#include "loader.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    PAGE_SHIFT = 12
};

uint32_t image_unloads;
static struct image *images;
static struct image nowhere;
static uintptr_t pages_outside_images[256];
static PER_PROCESS uint8_t lock;

static uint64_t identity_of(const struct elf_image *elf)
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
    char program[256] = "";
    if (!*path)
        path = readlink("/proc/self/exe", program, sizeof program - 1) > 0
                   ? program
                   : (const char *)getauxval(AT_EXECFN);
    return strstr(basename(path), "python");
}

static void describe(struct image *image, bool precedes_own)
{
    /* Whatever runs beneath one of these is cleaning up for the end of the process. */
    static const char *const exit_functions[] = {"exit", "Py_FinalizeEx", "ijl_atexit_hook"};
    for (size_t i = 0; i < COUNT_OF(exit_functions) && !image->exit_function.size; i++)
        image->exit_function = range_of(&image->elf, exit_functions[i]);
    image->python_evaluator = range_of(&image->elf, "_PyEval_EvalFrameDefault");
    image->is_only_python = image->python_evaluator.size && is_named_python(image->elf.path);
    image->precedes_own = precedes_own;
    for (unsigned api = 0; api < API_COUNT && !elf_is_own(&image->elf); api++)
        if (elf_find_function(&image->elf, apis[api].marker))
            image->runtime_of |= 1U << api;
}

static struct image *remember(const struct elf_image *elf)
{
    uint64_t identity = identity_of(elf);
    uint8_t first_id_byte;
    bool has_build_id = elf_build_id(elf, &first_id_byte, 1);
    lock_take(&lock);
    struct image *image = images;
    /* Without a build-id, a file loaded again may have been rebuilt in between. */
    while (image && (image->identity != identity || (image->unloaded && !has_build_id)))
        image = image->next;
    if (image && image->unloaded) {
        image->elf.path = elf->path;
        STORE(image->unloaded, false);
    } else if (!image && (image = memory_keep(sizeof *image))) {
        *image = (struct image){.elf = *elf, .identity = identity, .next = images};
        describe(image, loader_precedes_own(elf));
        STORE(images, image);
    }
    lock_drop(&lock);
    return image ? image : &nowhere;
}

SELDOM struct image *image_at(uintptr_t address)
{
    for (struct image *image = LOAD(images); image; image = image->next)
        if (image_holds(image, address))
            return image;

    uintptr_t page = address >> PAGE_SHIFT;
    uintptr_t *known_outside = &pages_outside_images[page % COUNT_OF(pages_outside_images)];
    if (LOAD(*known_outside) == page)
        return &nowhere;

    struct elf_image elf;
    int cancel_state = slow_work_begin();
    struct image *image = elf_find_containing(address, &elf) ? remember(&elf) : &nowhere;
    slow_work_end(cancel_state);
    if (image == &nowhere)
        STORE(*known_outside, page);
    return image;
}

void image_expect_load(void)
{
    for (size_t i = 0; LOAD(images) && i < COUNT_OF(pages_outside_images); i++)
        STORE(pages_outside_images[i], 0);
}

static int is_still_loaded(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    const struct image *image = data;
    if (info->dlpi_addr != image->elf.bias)
        return 0;
    struct elf_image elf = elf_from_info(info);
    return identity_of(&elf) == image->identity;
}

static void forget_exports(struct image *image)
{
    struct binding **exports = LOAD(image->exports);
    for (size_t i = 0; exports && i < FUNCTION_COUNT; i++)
        STORE(exports[i], NULL);
}

void image_check_unloads(void)
{
    bool any = false;
    int cancel_state = slow_work_begin();
    for (struct image *image = LOAD(images); image; image = image->next) {
        if (!LOAD(image->unloaded) && !dl_iterate_phdr(is_still_loaded, image)) {
            STORE(image->unloaded, true);
            any = true;
        }
    }
    slow_work_end(cancel_state);
    if (!any)
        return;
    forget_exports(&nowhere);
    for (struct image *image = LOAD(images); image; image = image->next)
        forget_exports(image);
    ADD(image_unloads, 1);
}
