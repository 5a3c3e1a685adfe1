#include "entry/rebinding.h"

#include "entry/binding.h"
#include "linker/link_map.h"
#include "linker/loader.h"
#include "process/session.h"

#include <errno.h>
#include <string.h>

/* How many objects were loaded before this thread's RTLD_DEEPBIND load; 0 when there is none. */
static THREAD_LOCAL size_t images_before_deep_load;

static void *own_linker_hook(const char *name)
{
    struct elf_image own;
    if (strncmp(name, "dl", 2) != 0 || !loader_find_containing((uintptr_t)own_linker_hook, &own))
        return NULL;
    return elf_find_function(&own, name);
}

static void rebind_deep_import(const struct elf_image *image, const struct elf_import *import)
{
    void *target = *import->slot, *hook = own_linker_hook(import->name);
    const struct api_function *function = api_find_function(import->name);
    if (import->symbol->st_shndx != SHN_UNDEF || !target || elf_is_own_code((uintptr_t)target))
        return;
    if (hook)
        elf_rebind(image, import->slot, hook);
    if (!function || ELF64_ST_TYPE(import->symbol->st_info) == STT_OBJECT)
        return;
    if (import->is_call && elf_contains(image, (uintptr_t)target))
        target = loader_find_function(import->name, image->start, SCOPE_DEPENDENCIES);
    if (target)
        elf_rebind(image, import->slot, binding_wrap(function, target));
}

static int rebind_deep_image(struct dl_phdr_info *info, size_t size, void *to_skip)
{
    (void)size;
    if (*(size_t *)to_skip) {
        --*(size_t *)to_skip;
    } else {
        struct elf_image image = elf_from_info(info);
        elf_visit_imports(&image, true, rebind_deep_import);
    }
    return 0;
}

void rebinding_expect_deep_load(void)
{
    images_before_deep_load = loader_count_images();
}

void rebinding_catch_up(void)
{
    size_t to_skip = images_before_deep_load;
    if (!to_skip)
        return;
    images_before_deep_load = 0;
    int saved_errno = errno;
    int cancel_state = slow_work_begin();
    link_map_visit(rebind_deep_image, &to_skip);
    slow_work_end(cancel_state);
    errno = saved_errno;
}

struct variable_search {
    const char *name;
    void *found;
};

static int find_variable(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct variable_search *search = data;
    struct elf_image image = elf_from_info(info);
    const ElfW(Sym) *symbol = elf_find_symbol(&image, search->name);
    if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
        search->found = (void *)(image.bias + symbol->st_value);
    return search->found != NULL;
}

/*
 * Our exports must not capture a pointer variable that is named after a function, nor make a weak
 * reference to an absent API look satisfied.
 */
static void release_captured_import(const struct elf_image *image, const struct elf_import *import)
{
    if (!binding_is_export_stub(*import->slot))
        return;
    struct variable_search search = {import->name, NULL};
    if (ELF64_ST_TYPE(import->symbol->st_info) == STT_OBJECT) {
        if (import->symbol->st_shndx != SHN_UNDEF)
            search.found = (void *)(image->bias + import->symbol->st_value);
        else
            link_map_visit(find_variable, &search);
        elf_rebind(image, import->slot, search.found);
    } else if (ELF64_ST_BIND(import->symbol->st_info) == STB_WEAK &&
               !loader_find_function(import->name, image->start, SCOPE_ANYWHERE)) {
        elf_rebind(image, import->slot, NULL);
    }
}

/*
 * Every object's start-up code calls this profiling hook, if anything defines it, after relocation
 * and before its constructors. No other callback comes at that moment.
 */
EXPORTED void __gmon_start__(void);
void __gmon_start__(void)
{
    struct elf_image image;
    session_prepare();
    rebinding_catch_up();
    int saved_errno = errno;
    if (loader_find_containing((uintptr_t)__builtin_return_address(0), &image) &&
        !elf_is_own(&image))
        elf_visit_imports(&image, false, release_captured_import);
    errno = saved_errno;
}
