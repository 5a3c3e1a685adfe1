#include "linker/loader.h"

#include "base/base.h"
#include "linker/link_map.h"

#include <string.h>
#include <sys/mman.h>

static size_t startup_count;

static int count_image(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)info, (void)size;
    ++*(size_t *)count;
    return 0;
}

size_t loader_count_images(void)
{
    size_t count = 0;
    int cancel_state = slow_work_begin();
    link_map_visit(count_image, &count);
    slow_work_end(cancel_state);
    return count;
}

void loader_mark_startup(void)
{
    if (LOAD(startup_count))
        return;
    size_t count = 0;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        count++;
    STORE(startup_count, count);
}

size_t loader_count_startup_images(void)
{
    loader_mark_startup();
    return LOAD(startup_count);
}

static int has_name(struct dl_phdr_info *info, size_t size, void *prefix)
{
    (void)size;
    return info->dlpi_name && strncmp(basename(info->dlpi_name), prefix, strlen(prefix)) == 0;
}

bool loader_is_under_valgrind(void)
{
    return link_map_visit(has_name, (void *)"vgpreload_core");
}

struct containing_search {
    uintptr_t address;
    struct elf_image *found;
};

static int check_containing(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct containing_search *search = data;
    if (info->dlpi_addr > search->address)
        return 0;
    *search->found = elf_from_info(info);
    return elf_contains(search->found, search->address);
}

bool loader_find_containing(uintptr_t address, struct elf_image *image)
{
    return link_map_visit(check_containing, &(struct containing_search){address, image});
}

bool loader_precedes_own(const struct elf_image *image)
{
    for (const struct link_map *map = _r_debug.r_map; map && map->l_ld != _DYNAMIC;
         map = map->l_next)
        if (map->l_ld == image->dynamic)
            return true;
    return false;
}

struct search {
    const char *name;
    const char *version;
    uintptr_t caller_address;
    unsigned scopes;
    struct elf_image caller; /* zeroed if no object holds that address */
    void *found;
};

static bool is_caller(const struct search *search, const struct elf_image *image)
{
    return image->headers == search->caller.headers;
}

static void try_image(struct search *search, const struct elf_image *image)
{
    bool passed = (search->scopes & SCOPE_PAST_CALLER) && is_caller(search, image);
    void *found = passed ? NULL : elf_find_function(image, search->name);
    const ElfW(Sym) *variable =
        !found && (search->scopes & SCOPE_VARIABLES) ? elf_find_symbol(image, search->name) : NULL;
    if (variable)
        found = (void *)(image->bias + variable->st_value);
    /* Two releases of a library may be loaded, which only their symbols' versions tell apart. */
    if (found && !elf_is_recorder(image) &&
        (!search->version || elf_provides_version(image, search->name, search->version)))
        search->found = found;
}

/* One pass over the objects, in the order in which they were loaded. */
struct pass {
    struct search *search;
    bool is_before_own; /* it tries the objects before the recorder, or else those after */
    size_t objects_left;
    bool has_met_own;
    bool awaits_caller;
};

static int try_next(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct pass *pass = data;
    struct elf_image image = elf_from_info(info);
    pass->has_met_own |= elf_is_own(&image);
    if (!pass->objects_left-- || (pass->is_before_own && pass->has_met_own))
        return 1;
    if (!pass->awaits_caller && (pass->is_before_own || pass->has_met_own))
        try_image(pass->search, &image);
    pass->awaits_caller &= !is_caller(pass->search, &image);
    return pass->search->found != NULL;
}

static void try_in_order(struct search *search, enum loader_scope scope)
{
    if (search->found || !(search->scopes & scope))
        return;
    struct pass pass = {.search = search,
                        .is_before_own = scope == SCOPE_BEFORE_OWN,
                        .objects_left = scope == SCOPE_AFTER_OWN ? startup_count : SIZE_MAX,
                        .awaits_caller =
                            (search->scopes & SCOPE_PAST_CALLER) && search->caller.headers};
    link_map_visit(try_next, &pass);
}

/* How glibc's _rtld_global begins. No public call lists the global scope without dlopen's lock. */
struct first_namespace {
    const struct link_map *program;
    unsigned object_count;
    const struct {
        const struct link_map **objects;
        unsigned count;
    } * global_scope;
};

static const struct first_namespace *first_namespace(void)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        if (map->l_addr != _r_debug.r_ldbase)
            continue;
        const ElfW(Sym) *symbol = elf_find_symbol(
            &(struct elf_image){.bias = map->l_addr, .dynamic = map->l_ld}, "_rtld_global");
        const struct first_namespace *found =
            symbol ? (const void *)(map->l_addr + symbol->st_value) : NULL;
        return found && found->program == _r_debug.r_map ? found : NULL;
    }
    return NULL;
}

/*
 * dlclose takes an object out of this scope before it unloads it. But another thread's dlopen may
 * replace the array, so an entry is read again if that has happened.
 */
static NOINLINE void try_global_scope(struct search *search)
{
    const struct first_namespace *namespace = first_namespace();
    bool is_past_own = false;
    for (unsigned i = 0; namespace && !search->found && i < LOAD(namespace->global_scope->count);) {
        const struct link_map **objects = LOAD(namespace->global_scope->objects),
                              *map = LOAD(objects[i]);
        if (objects != LOAD(namespace->global_scope->objects))
            continue;
        if (is_past_own)
            try_image(search, &(struct elf_image){.bias = map->l_addr, .dynamic = map->l_ld});
        is_past_own |= map->l_ld == _DYNAMIC;
        i++;
    }
}

struct dependencies {
    struct elf_image *images; /* breadth first, and each once */
    size_t count;
    const char *needed;
};

static int add_if_needed(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct dependencies *dependencies = data;
    struct elf_image image = elf_from_info(info);
    if (!elf_answers_to(&image, dependencies->needed))
        return 0;
    for (size_t i = 0; i < dependencies->count; i++)
        if (dependencies->images[i].headers == image.headers)
            return 1;
    dependencies->images[dependencies->count++] = image;
    return 1;
}

static void try_dependencies(struct search *search, const struct elf_image *opened)
{
    size_t size = loader_count_images() * sizeof(struct elf_image);
    struct dependencies dependencies = {.images = memory_map(size)};
    if (!dependencies.images) {
        search->found = elf_find_function_after_own(search->name);
        return;
    }
    dependencies.images[dependencies.count++] = *opened;
    for (size_t i = 0; i < dependencies.count && !search->found; i++) {
        const struct elf_image *image = &dependencies.images[i];
        try_image(search, image);
        for (size_t n = 0; !search->found && (dependencies.needed = elf_needed(image, n)); n++)
            link_map_visit(add_if_needed, &dependencies);
    }
    munmap(dependencies.images, size);
}

static void try_scopes(struct search *search, const struct elf_image *opened)
{
    if (search->caller.headers && (search->scopes & SCOPE_SAME_VERSION))
        search->version = elf_needed_version(&search->caller, search->name);
    try_in_order(search, SCOPE_BEFORE_OWN);
    try_in_order(search, SCOPE_AFTER_OWN);
    if (!search->found && (search->scopes & SCOPE_GLOBAL))
        try_global_scope(search);
    if (!search->found && opened->headers && (search->scopes & SCOPE_DEPENDENCIES))
        try_dependencies(search, opened);
    try_in_order(search, SCOPE_ANYWHERE);
}

void *loader_find_import(const char *name, const struct elf_image *importer,
                         const struct elf_image *opened, unsigned scopes)
{
    struct search search = {.name = name, .scopes = scopes, .caller = *importer};
    try_scopes(&search, opened);
    return search.found;
}

/* Runs as a link_map_visit callback for the sake of its lock: no object can go away meanwhile. */
static int search_while_locked(struct dl_phdr_info *info, size_t info_size, void *data)
{
    (void)info, (void)info_size;
    struct search *search = data;
    if (!loader_find_containing(search->caller_address, &search->caller))
        search->caller = (struct elf_image){0};
    try_scopes(search, &search->caller);
    return 1;
}

void *loader_find_function(const char *name, uintptr_t caller, unsigned scopes)
{
    struct search search = {.name = name, .caller_address = caller, .scopes = scopes};
    loader_mark_startup();
    int cancel_state = slow_work_begin();
    link_map_visit(search_while_locked, &search);
    slow_work_end(cancel_state);
    return search.found;
}

void *loader_real(enum loader_function which)
{
    static const char *const names[] = {"dlopen", "dlmopen", "dlclose", "dlsym", "dlvsym"};
    static void *functions[COUNT_OF(names)];
    void *function = LOAD(functions[which]);
    if (!function) {
        function = elf_find_system_function(names[which]);
        STORE(functions[which], function);
    }
    return function;
}
