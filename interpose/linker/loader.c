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
    link_map_visit(count_image, &count);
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

struct candidate {
    struct elf_image image;
    bool queued;
    struct candidate *next_queued;
};

struct search {
    const char *name;
    const char *version;
    uintptr_t caller_address;
    unsigned scopes;
    struct candidate *images;
    size_t count;
    size_t own;
    struct candidate *caller;
    void *found;
};

static int collect_image(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    struct candidate *candidate = &search->images[search->count];
    candidate->image = elf_from_info(info);
    if (elf_is_own(&candidate->image))
        search->own = search->count;
    if (elf_contains(&candidate->image, search->caller_address))
        search->caller = candidate;
    search->count++;
    return 0;
}

static void try_image(struct search *search, const struct candidate *candidate)
{
    bool passed = (search->scopes & SCOPE_PAST_CALLER) && candidate == search->caller;
    void *found =
        search->found || passed ? NULL : elf_find_function(&candidate->image, search->name);
    /* Two releases of a library may be loaded, which only their symbols' versions tell apart. */
    if (found && !elf_is_recorder(&candidate->image) &&
        (!search->version ||
         elf_provides_version(&candidate->image, search->name, search->version)))
        search->found = found;
}

static void try_range(struct search *search, size_t first, size_t end)
{
    for (size_t i = first; i < end && i < search->count; i++)
        if (!(search->scopes & SCOPE_PAST_CALLER) || &search->images[i] > search->caller)
            try_image(search, &search->images[i]);
}

static void try_dependencies(struct search *search)
{
    struct candidate *last = search->caller;
    last->queued = true;
    for (struct candidate *at = last; at && !search->found; at = at->next_queued) {
        try_image(search, at);
        const char *needed;
        for (size_t n = 0; (needed = elf_needed(&at->image, n)); n++) {
            struct candidate *match = search->images;
            while (match < search->images + search->count && !elf_answers_to(&match->image, needed))
                match++;
            if (match < search->images + search->count && !match->queued) {
                match->queued = true;
                last = last->next_queued = match;
            }
        }
    }
}

/* Runs as a link_map_visit callback for the sake of its lock: no object can go away meanwhile. */
static int search_while_locked(struct dl_phdr_info *info, size_t info_size, void *data)
{
    (void)info, (void)info_size;
    struct search *search = data;
    size_t size = loader_count_images() * sizeof *search->images;
    search->images = memory_map(size);
    if (!search->images) {
        search->found = elf_find_function_after_own(search->name);
        return 1;
    }
    link_map_visit(collect_image, search);
    if (search->caller && (search->scopes & SCOPE_SAME_VERSION))
        search->version = elf_needed_version(&search->caller->image, search->name);
    if (search->scopes & SCOPE_BEFORE_OWN)
        try_range(search, 0, search->own);
    if (search->scopes & SCOPE_AFTER_OWN)
        try_range(search, search->own, startup_count);
    if ((search->scopes & SCOPE_DEPENDENCIES) && search->caller)
        try_dependencies(search);
    if (search->scopes & SCOPE_ANYWHERE)
        try_range(search, search->own, search->count);
    munmap(search->images, size);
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
