#include "loader.h"

#include "base.h"

#include <dlfcn.h>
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
    dl_iterate_phdr(count_image, &count);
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

bool loader_has_image(const char *prefix)
{
    return dl_iterate_phdr(has_name, (void *)prefix);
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
    if (!search->found && !passed && !elf_is_recorder(&candidate->image))
        search->found = elf_find_function(&candidate->image, search->name);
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

/* Runs as a dl_iterate_phdr callback for the sake of its lock: no object can go away meanwhile. */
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
    dl_iterate_phdr(collect_image, search);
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
    dl_iterate_phdr(search_while_locked, &search);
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

static int find_error_slot(struct dl_phdr_info *info, size_t size, void *slot)
{
    (void)size;
    struct elf_image image = elf_from_info(info);
    const ElfW(Sym) *symbol = elf_find_symbol(&image, "__libc_dlerror_result");
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_TLS || !info->dlpi_tls_data)
        return 0;
    *(void **)slot = (char *)info->dlpi_tls_data + symbol->st_value;
    return 1;
}

bool loader_open_private(const char *name, struct elf_image *image)
{
    /* Any dlopen discards a pending error. glibc 2.34 and later keep it where it can be set aside.
     */
    void *unreachable = NULL, **error_slot = &unreachable;
    dl_iterate_phdr(find_error_slot, &error_slot);
    void *pending_error = *error_slot;
    *error_slot = NULL;

    loader_mark_startup();
    void *(*real_dlopen)(const char *, int) = loader_real(REAL_DLOPEN);
    const struct link_map *map = real_dlopen(name, RTLD_LOCAL | RTLD_NOW);
    /* The first call formats the error, and the second frees it. */
    if (!map && dlerror())
        dlerror();
    *error_slot = pending_error;
    return map && elf_find_containing((uintptr_t)map->l_ld, image);
}
