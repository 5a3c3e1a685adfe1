#include "calls/driver_modules.h"

#include "linker/link_map.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

enum {
    MOST_OPENINGS = 32,
    MOST_LAYERS = 32,
};

uint32_t driver_modules_events;
THREAD_LOCAL uint32_t driver_modules_events_seen;

/* Taken only inside a visit of the link map, so that the map's own lock always comes first. */
static PER_PROCESS uint8_t lock;
static struct image *to_pass_on;

/*
 * The latest calls of dlopen by loaders and drivers. They are dealt with later, because the hook on
 * dlopen returns before the module is loaded.
 */
static struct opening {
    struct image *opener;
    uint64_t name;
} openings[MOST_OPENINGS];
static size_t opening_count;

static struct layer {
    struct image *image;
    struct image *loader;
} layers[MOST_LAYERS];

static uint64_t hash_of_name(const char *path)
{
    uint64_t hash = 0;
    for (const char *c = basename(path); *c; c++)
        hash = mix(hash ^ (unsigned char)*c);
    return hash;
}

static bool is_library(const struct image *image)
{
    return image->elf.end && *image->elf.path && !elf_is_own(&image->elf);
}

/*
 * A higher API such as HIP is no driver: what it makes in a lower API is recorded, as part of its
 * own handles.
 */
static bool could_be_driver(const struct image *image)
{
    for (unsigned api = 0; api < API_COUNT; api++)
        if (image_implements(image, api) && apis[api].is_layer)
            return false;
    return image->runtime_of && is_library(image);
}

static uint32_t bits_of(const struct image *image)
{
    return image->role.drives | image->role.helps;
}

static void queue_if_changed(struct image *image)
{
    if (!(bits_of(image) & ~image->role.passed_on))
        return;
    image->role.passed_on |= bits_of(image);
    for (const struct image *queued = to_pass_on; queued; queued = queued->role.next_to_pass_on)
        if (queued == image)
            return;
    image->role.next_to_pass_on = to_pass_on;
    to_pass_on = image;
}

static void judge_driver(struct image *image)
{
    const struct image_role *role = &image->role;
    if (!could_be_driver(image) || role->layer_of)
        return;
    bool is_driver = role->is_installed || (role->was_called && !role->is_loader);
    STORE(image->role.drives, is_driver ? ~image->runtime_of : 0);
    queue_if_changed(image);
}

static void make_helper(struct image *image, const struct image *of)
{
    if (!is_library(image))
        return;
    STORE(image->role.helps, image->role.helps | (bits_of(of) & ~image->runtime_of));
    queue_if_changed(image);
}

struct module_search {
    const char *needed; /* the library's name; if NULL, `name` is the hash of a file's name */
    uint64_t name;
    uintptr_t start;
};

static int check_module(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct module_search *search = data;
    struct elf_image elf = elf_from_info(info);
    search->start = elf.start;
    return search->needed ? elf_answers_to(&elf, search->needed)
                          : hash_of_name(elf.path) == search->name;
}

static struct image *find_module(const char *needed, uint64_t name)
{
    struct module_search search = {needed, name, 0};
    return link_map_visit(check_module, &search) ? image_at(search.start) : NULL;
}

static void pass_roles_on(void)
{
    while (to_pass_on) {
        struct image *image = to_pass_on;
        to_pass_on = image->role.next_to_pass_on;
        const char *needed;
        for (size_t n = 0; !LOAD(image->unloaded) && (needed = elf_needed(&image->elf, n)); n++) {
            struct image *helper = find_module(needed, 0);
            if (helper)
                make_helper(helper, image);
        }
    }
}

static void settle_opening(struct opening *opening)
{
    struct image *opened = opening->opener ? find_module(NULL, opening->name) : NULL;
    if (!opened)
        return;
    if (opened != opening->opener && (opened->runtime_of & opening->opener->runtime_of)) {
        opened->role.is_installed = true;
        judge_driver(opened);
    } else {
        make_helper(opened, opening->opener);
    }
    opening->opener = NULL;
}

/*
 * Treats a layer as part of the runtime, but only once a call to its loader has been seen. If the
 * loader's entry points are not intercepted, the layer's calls are all that the recorder sees.
 */
static void settle_layer(const struct layer *layer)
{
    struct image *image = layer->image;
    if (!layer->loader->role.was_called || !(layer->loader->runtime_of & image->role.layer_of))
        return;
    STORE(image->runtime_of, image->runtime_of | image->role.layer_of);
    STORE(image->role.drives, UINT32_MAX);
    queue_if_changed(image);
}

struct event {
    struct image *called;
    struct opening opening;
    struct image *looker, *looked_in;
    unsigned api;
    bool is_layer_entry;
};

static void add_layer(const struct event *event)
{
    size_t i = 0;
    while (i < MOST_LAYERS - 1 && layers[i].image && layers[i].image != event->looked_in &&
           !LOAD(layers[i].image->unloaded))
        i++;
    STORE(event->looked_in->role.layer_of, event->looked_in->role.layer_of | 1U << event->api);
    layers[i].loader = event->looker;
    STORE(layers[i].image, event->looked_in);
}

static void add_marker_lookup(const struct event *event)
{
    event->looker->role.is_loader |= image_implements(event->looker, event->api);
    event->looked_in->role.is_installed = true;
    judge_driver(event->looker);
    judge_driver(event->looked_in);
}

/* This is a visitor only to run under the link map's lock, so that no object can be unloaded. */
static int apply_while_locked(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info, (void)size;
    const struct event *event = data;
    image_catch_up();
    lock_take(&lock);
    bool is_first_call = event->called && !event->called->role.was_called;
    if (is_first_call) {
        /*
         * The event is counted first, so that a thread that sees was_called also comes here, and
         * waits for the lock.
         */
        ADD(driver_modules_events, 1);
        STORE(event->called->role.was_called, true);
        judge_driver(event->called);
    }
    if (event->looked_in)
        (event->is_layer_entry ? add_layer : add_marker_lookup)(event);
    for (size_t i = 0; i < MOST_LAYERS && layers[i].image; i++)
        settle_layer(&layers[i]);
    for (size_t i = 0; i < MOST_OPENINGS; i++)
        settle_opening(&openings[i]);
    pass_roles_on();
    const struct image *opener = event->opening.opener;
    if (opener && (bits_of(opener) || could_be_driver(opener))) {
        openings[opening_count++ % MOST_OPENINGS] = event->opening;
        ADD(driver_modules_events, 1);
    }
    lock_drop(&lock);
    return 1;
}

static void apply(struct event *event)
{
    /* A signal handler may have interrupted this thread here. */
    static THREAD_LOCAL bool is_applying;
    if (is_applying)
        return;
    is_applying = true;
    int cancel_state = slow_work_begin();
    link_map_visit(apply_while_locked, event);
    slow_work_end(cancel_state);
    is_applying = false;
}

COLD void driver_modules_update(struct image *called)
{
    driver_modules_events_seen = LOAD(driver_modules_events);
    apply(&(struct event){.called = called});
}

void driver_modules_note_open(const char *path, uintptr_t caller)
{
    /* No event has happened in a process that uses no API, so such a process pays nothing. */
    if (!path || !LOAD(driver_modules_events))
        return;
    int saved_errno = errno;
    image_catch_up();
    apply(&(struct event){.opening = {image_at(caller), hash_of_name(path)}});
    errno = saved_errno;
}

static COLD void note_entry_lookup(const struct link_map *map, const char *name, uintptr_t caller,
                                   struct event event)
{
    int saved_errno = errno;
    image_catch_up();
    event.looker = image_at(caller);
    event.looked_in = image_at((uintptr_t)map->l_ld);
    if (event.looked_in != event.looker && is_library(event.looked_in) &&
        elf_find_function(&event.looked_in->elf, name)) {
        ADD(driver_modules_events, 1);
        apply(&event);
    }
    errno = saved_errno;
}

void driver_modules_note_lookup(void *handle, const char *name, uintptr_t caller)
{
    if (!name || handle == RTLD_DEFAULT || handle == RTLD_NEXT)
        return;
    for (unsigned api = 0; api < API_COUNT; api++) {
        bool is_entry = *apis[api].layer_entry && compare_text(name, apis[api].layer_entry) == 0;
        /* The C library's handle of a module is its entry in the link map. */
        if (is_entry || (!apis[api].is_layer && compare_text(name, apis[api].marker) == 0))
            note_entry_lookup(handle, name, caller,
                              (struct event){.api = api, .is_layer_entry = is_entry});
    }
}

bool driver_modules_is_layer(uintptr_t address)
{
    for (size_t i = 0; i < MOST_LAYERS && LOAD(layers[i].image); i++)
        if (image_holds(LOAD(layers[i].image), address))
            return true;
    return false;
}
