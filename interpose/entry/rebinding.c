#include "entry/rebinding.h"

#include "entry/binding.h"
#include "entry/libc/hook_names.h"
#include "linker/link_map.h"
#include "linker/loader.h"
#include "process/session.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

enum {
    EVERYONES_SCOPE = SCOPE_AFTER_OWN | SCOPE_GLOBAL,
    IMPORTERS_SCOPE = EVERYONES_SCOPE | SCOPE_DEPENDENCIES | SCOPE_SAME_VERSION,
};

static THREAD_LOCAL struct {
    size_t images_before; /* 0 when no load awaits its corrections */
    bool is_deep;
} expected;

/* The state of one pass over the objects that one dlopen has loaded. */
struct load {
    struct elf_image importer; /* comes first, so that a visitor of imports can find the rest */
    struct elf_image opened;   /* the object that dlopen was asked for */
    struct link_map *handle;   /* that object's handle; NULL if it is not known */
    size_t to_skip;
    unsigned scopes;
    bool is_deep;
};

/* The latest loads that succeeded only because our exports stood in for an absent library. */
static struct unmet_load {
    const void *handle;
    const char *missing;
} unmet_loads[16];
static size_t unmet_count;

static void *find_import(const struct load *load, const char *name, unsigned scopes)
{
    return loader_find_import(name, &load->importer, &load->opened, scopes);
}

static void *own_linker_hook(const char *name)
{
    struct elf_image own;
    if (strncmp(name, "dl", 2) != 0 || !loader_find_containing((uintptr_t)own_linker_hook, &own))
        return NULL;
    return elf_find_function(&own, name);
}

/* A lazy slot points into its own object until the first call. */
static bool is_unbound(const struct elf_image *image, const struct elf_import *import)
{
    return import->is_call && elf_contains(image, (uintptr_t)*import->slot);
}

static void rebind_deep_import(const struct elf_image *image, const struct elf_import *import)
{
    void *target = *import->slot;
    if (import->symbol->st_shndx != SHN_UNDEF || !target || elf_is_own_code((uintptr_t)target) ||
        ELF64_ST_TYPE(import->symbol->st_info) == STT_OBJECT)
        return;
    void *stand_in = own_linker_hook(import->name);
    const struct api_function *function = api_find_function(import->name);
    if (function || hooks_find(import->name)) {
        if (is_unbound(image, import))
            target = find_import((const struct load *)image, import->name,
                                 SCOPE_DEPENDENCIES | SCOPE_SAME_VERSION);
        if (!function && is_unbound(image, import))
            target =
                hooks_choose_version(import->name, elf_needed_version(image, import->name), target);
        stand_in = function ? binding_wrap(function, target) : hooks_find_for(import->name, target);
    }
    if (stand_in)
        elf_rebind(image, import->slot, stand_in);
}

/*
 * Handles a copy relocation of a variable that is named like an API's function. The dynamic linker
 * took our stub for that variable, and left the program's copy empty.
 */
static void fill_copy(const struct load *load, const struct elf_import *import)
{
    if (*import->slot || !api_find_function(import->name))
        return;
    void *const *original = find_import(load, import->name, SCOPE_AFTER_OWN | SCOPE_VARIABLES);
    if (original)
        elf_rebind(&load->importer, import->slot, *original);
}

/*
 * An import whose target is outside the global scope gets a pool stub. An exported stub knows its
 * caller only by the return address, which a tail call does not leave.
 */
static void bind_function(const struct load *load, const struct elf_import *import)
{
    const struct api_function *function = api_find_function(import->name);
    bool is_lazy = is_unbound(&load->importer, import);
    if (!function || (is_lazy && find_import(load, import->name, SCOPE_BEFORE_OWN)))
        return;
    void *target = find_import(load, import->name, load->scopes);
    if (target) {
        if (load->handle && target != find_import(load, import->name, EVERYONES_SCOPE))
            elf_rebind(&load->importer, import->slot, binding_wrap_import(function, target));
    } else if (ELF64_ST_BIND(import->symbol->st_info) == STB_WEAK) {
        if (!import->is_call)
            elf_rebind(&load->importer, import->slot,
                       find_import(load, import->name, load->scopes | SCOPE_VARIABLES));
    } else if (!is_lazy && load->handle) {
        if (unmet_count &&
            unmet_loads[(unmet_count - 1) % COUNT_OF(unmet_loads)].handle == load->handle)
            return;
        if (find_import(load, import->name, SCOPE_ANYWHERE | SCOPE_VARIABLES))
            return;
        struct unmet_load *unmet = &unmet_loads[unmet_count % COUNT_OF(unmet_loads)];
        STORE(unmet->missing, function->name);
        STORE(unmet->handle, load->handle);
        BUMP(unmet_count, 1);
    }
}

static void correct_import(const struct elf_image *image, const struct elf_import *import)
{
    const struct load *load = (const struct load *)image;
    if (import->is_copy)
        fill_copy(load, import);
    else if (!binding_is_export_stub(*import->slot) &&
             (load->is_deep || !is_unbound(image, import)))
        return;
    else if (ELF64_ST_TYPE(import->symbol->st_info) != STT_OBJECT)
        bind_function(load, import);
    else
        elf_rebind(image, import->slot,
                   find_import(load, import->name, load->scopes | SCOPE_VARIABLES));
}

/*
 * Whether the importer was loaded as a dependency of load->handle. The link map lists the objects
 * of one load together, each after an object that needs it.
 */
static bool was_brought_along(const struct load *load, const struct link_map *importer)
{
    const char *needed;
    for (const struct link_map *map = load->handle; map && map != importer; map = map->l_next) {
        const struct elf_image earlier = {.bias = map->l_addr, .dynamic = map->l_ld};
        for (size_t n = 0; (needed = elf_needed(&earlier, n)); n++)
            if (elf_answers_to(&load->importer, needed))
                return true;
    }
    return false;
}

static int correct_loaded_image(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct load *load = data;
    if (load->to_skip) {
        load->to_skip--;
        return 0;
    }
    load->importer = elf_from_info(info);
    struct link_map *map = link_map_if_relocated(&load->importer);
    if (!map)
        return 0;
    if (!was_brought_along(load, map)) {
        load->opened = load->importer;
        load->handle = map;
    }
    if (load->is_deep)
        elf_visit_imports(&load->importer, true, rebind_deep_import);
    elf_visit_imports(&load->importer, true, correct_import);
    return 0;
}

void rebinding_expect_load(bool is_deep)
{
    expected.images_before = loader_count_images();
    expected.is_deep = is_deep;
}

NOINLINE void rebinding_catch_up(void)
{
    if (!expected.images_before)
        return;
    struct load load = {
        .to_skip = expected.images_before, .scopes = IMPORTERS_SCOPE, .is_deep = expected.is_deep};
    expected.images_before = 0;
    int saved_errno = errno;
    int cancel_state = slow_work_begin();
    image_catch_up();
    link_map_visit(correct_loaded_image, &load);
    slow_work_end(cancel_state);
    errno = saved_errno;
}

const char *rebinding_missing_import(const void *handle)
{
    for (size_t i = 0; handle && LOAD(unmet_count) && i < COUNT_OF(unmet_loads); i++) {
        const char *missing =
            LOAD(unmet_loads[i].handle) == handle ? LOAD(unmet_loads[i].missing) : NULL;
        /* The program may have loaded the library since, to try again. */
        if (missing && !loader_find_function(missing, 0, SCOPE_ANYWHERE))
            return missing;
    }
    return NULL;
}

void rebinding_note_close(const void *handle)
{
    for (size_t i = 0; LOAD(unmet_count) && i < COUNT_OF(unmet_loads); i++)
        if (LOAD(unmet_loads[i].handle) == handle)
            STORE(unmet_loads[i].handle, NULL);
}

/* The objects that came with the program share one scope, so their calls need no correction. */
static int correct_startup_image(struct dl_phdr_info *info, size_t size, void *left)
{
    (void)size;
    struct load load = {.importer = elf_from_info(info), .scopes = SCOPE_AFTER_OWN};
    if (!elf_is_own(&load.importer))
        elf_visit_imports(&load.importer, false, correct_import);
    return !--*(size_t *)left;
}

struct initialised {
    uintptr_t address;
    size_t to_skip;
};

/*
 * Corrects the object that is being initialised. Its load may have bypassed the hooks on dlopen,
 * and then nothing says which object was asked for.
 */
static int correct_initialised_image(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct initialised *initialised = data;
    bool came_with_program = initialised->to_skip;
    initialised->to_skip -= came_with_program;
    if (info->dlpi_addr > initialised->address)
        return 0;
    struct load load = {.importer = elf_from_info(info),
                        .scopes = IMPORTERS_SCOPE | SCOPE_ANYWHERE};
    if (!elf_contains(&load.importer, initialised->address))
        return 0;
    load.opened = load.importer;
    if (!came_with_program)
        elf_visit_imports(&load.importer, false, correct_import);
    return 1;
}

/*
 * An object's start-up code calls this profiling hook, if anything defines it, after relocation
 * and before its constructors. No other callback comes at that moment. Some objects are linked
 * without that code, so the first call corrects all the objects of a load.
 */
EXPORTED void __gmon_start__(void);
void __gmon_start__(void)
{
    static bool has_corrected_startup;
    session_prepare();
    int saved_errno = errno;
    if (!has_corrected_startup) {
        has_corrected_startup = true;
        link_map_visit(correct_startup_image, &(size_t){loader_count_startup_images()});
    }
    rebinding_catch_up();
    link_map_visit(correct_initialised_image,
                   &(struct initialised){(uintptr_t)__builtin_return_address(0),
                                         loader_count_startup_images()});
    errno = saved_errno;
}
