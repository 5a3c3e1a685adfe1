/*
 * The hooks on dlopen, dlsym and their relatives. They wrap the functions that a program looks up
 * by name, without changing which function any lookup finds.
 */
#include "calls/driver_calls.h"
#include "entry/binding.h"
#include "entry/driver_tables.h"
#include "entry/libc/hook_names.h"
#include "entry/rebinding.h"
#include "entry/unknown_functions.h"
#include "ledger/notes.h"
#include "linker/loader.h"
#include "process/session.h"

#include <dlfcn.h>
#include <errno.h>

/* The entry code calls these with the hooked function's arguments. They return where to jump. */
void *route_dlopen(const char *path, int flags, const void *unused, uintptr_t caller);
void *route_dlmopen(Lmid_t namespace, const char *path, int flags);
void *route_dlsym(void *handle, const char *name, const void *unused, uintptr_t caller);
void *route_dlvsym(void *handle, const char *name, const char *version, uintptr_t caller);

static void *real_lookup(void *handle, const char *name, const char *version)
{
    if (version)
        return ((void *(*)(void *, const char *, const char *))loader_real(REAL_DLVSYM))(
            handle, name, version);
    return ((void *(*)(void *, const char *))loader_real(REAL_DLSYM))(handle, name);
}

/* Leaves dlerror with an "undefined symbol" for the name, as the failed lookup would have. */
static void *fail_lookup(const char *name)
{
    real_lookup(RTLD_NEXT, name, "(not loaded)");
    return NULL;
}

static void *look_up_next(const char *name, uintptr_t caller)
{
    void *found = loader_find_function(
        name, caller, SCOPE_BEFORE_OWN | SCOPE_AFTER_OWN | SCOPE_DEPENDENCIES | SCOPE_PAST_CALLER);
    if (!found)
        return image_at(caller)->precedes_own ? real_lookup(RTLD_NEXT, name, NULL)
                                              : fail_lookup(name);
    dlerror();
    return found;
}

static void *look_up(void *handle, const char *name, const char *version, uintptr_t caller)
{
    if (handle == RTLD_NEXT)
        return look_up_next(name, caller);
    void *found = real_lookup(handle, name, version);
    if (binding_is_export_stub(found))
        found = real_lookup(RTLD_NEXT, name, version);
    if (found && elf_is_recorder(&image_at((uintptr_t)found)->elf))
        found = loader_find_function(name, caller, SCOPE_AFTER_OWN);
    if (!found && handle == RTLD_DEFAULT) {
        found = loader_find_function(name, caller, SCOPE_DEPENDENCIES);
        if (found)
            dlerror();
    }
    return found;
}

static void *look_up_and_wrap(void *handle, const char *name, const char *version, uintptr_t caller)
{
    const struct api_function *function = api_find_function(name);
    int saved_errno = errno;
    void *found = look_up(handle, name, version, caller);
    driver_tables_note_lookup(function, found);
    const struct image *looker = image_at(caller);
    if (driver_modules_need_update(NULL))
        driver_modules_update(NULL);
    /*
     * A loader's lookups, and a driver's in a lower API, are not wrapped. They serve calls that the
     * recorder has seen already.
     */
    if (found && !image_implements(looker, function->api) &&
        !driver_modules_drives(looker, function->api)) {
        driver_calls_note_pointer(looker, function);
        const struct image *owner = image_at((uintptr_t)found);
        const ElfW(Sym) *symbol = elf_find_symbol(&owner->elf, name);
        /* Some libraries keep a pointer variable under the function's name. */
        if (symbol && ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT && !owner->precedes_own)
            found =
                found == loader_find_function(name, caller, SCOPE_AFTER_OWN)
                    ? binding_export_stub(function) /* so that it equals the function's address */
                    : binding_wrap(function, found);
    }
    errno = saved_errno;
    return found;
}

static void *wrapping_dlsym(void *handle, const char *name)
{
    return look_up_and_wrap(handle, name, NULL, (uintptr_t)__builtin_return_address(0));
}

static void *wrapping_dlvsym(void *handle, const char *name, const char *version)
{
    return look_up_and_wrap(handle, name, version, (uintptr_t)__builtin_return_address(0));
}

static void *watching_dlsym(void *handle, const char *name)
{
    void *found = real_lookup(handle, name, NULL);
    int saved_errno = errno;
    found = unknown_functions_wrap(name, found);
    errno = saved_errno;
    return found;
}

/* RTLD_NEXT and RTLD_DEFAULT are left out, since what they find depends on who calls dlsym. */
static bool needs_watching(void *handle, const char *name, uintptr_t caller)
{
    return handle != RTLD_NEXT && handle != RTLD_DEFAULT && name &&
           unknown_functions_may_change_counts(name) && !image_at(caller)->runtime_of;
}

static bool needs_wrapping(void *handle, const char *name, uintptr_t caller)
{
    driver_modules_note_lookup(handle, name, caller);
    if (!name || !api_find_function(name))
        return false;
    image_catch_up();
    if (handle != RTLD_NEXT)
        return true;
    /*
     * A later preload that defines this function is looking for the next definition. Its calls have
     * come through our stub already, so they need no second one.
     */
    const struct image *image = image_at(caller);
    return image->precedes_own || !elf_find_function(&image->elf, name);
}

static void *libc_hook_named(void *handle, const char *name)
{
    (void)handle;
    return hooks_find(name);
}

static void *hooking_dlsym(void *handle, const char *name)
{
    void *found = real_lookup(handle, name, NULL), *hook = hooks_find_for(name, found);
    return hook ? hook : found;
}

static void *hooking_dlvsym(void *handle, const char *name, const char *version)
{
    void *found = real_lookup(handle, name, version), *hook = hooks_find_for(name, found);
    return hook ? hook : found;
}

/* A caller that was opened with RTLD_DEEPBIND finds its own function of that name first. */
static bool may_find_hooked_function(void *handle, const char *name, uintptr_t caller)
{
    if (handle == RTLD_NEXT || !name || !hooks_find(name))
        return false;
    void *nearest =
        handle == RTLD_DEFAULT ? loader_find_function(name, caller, SCOPE_DEPENDENCIES) : NULL;
    return !nearest || hooks_find_for(name, nearest);
}

static void *refusing_lookup(void *handle, const char *name)
{
    const char *missing = rebinding_missing_import(handle);
    return fail_lookup(missing ? missing : name);
}

/*
 * Whether a sanitizer or an earlier preload, which wraps a hooked function of the C library, is
 * asking for the next definition. Our hooks have no default version, so the real dlsym would skip
 * them.
 */
static bool is_next_libc_hook(void *handle, const char *name, uintptr_t caller)
{
    if (handle != RTLD_NEXT || !name || !hooks_find(name))
        return false;
    /*
     * This walks the link map, since a sanitizer is not ready for dl_iterate_phdr yet. The caller's
     * object is recognised by its code lying between its load address and its dynamic section.
     */
    bool is_past_asker = false;
    for (const struct link_map *map = _r_debug.r_map; map && map->l_ld != _DYNAMIC;
         map = map->l_next) {
        if (is_past_asker &&
            elf_find_symbol(&(struct elf_image){.bias = map->l_addr, .dynamic = map->l_ld}, name))
            return false;
        is_past_asker |= map->l_addr <= caller && caller < (uintptr_t)map->l_ld;
    }
    return is_past_asker && elf_find_function_after_own(name);
}

void *route_dlsym(void *handle, const char *name, const void *unused, uintptr_t caller)
{
    (void)unused;
    if (is_next_libc_hook(handle, name, caller))
        return (void *)libc_hook_named;
    rebinding_catch_up();
    if (rebinding_missing_import(handle))
        return (void *)refusing_lookup;
    return needs_wrapping(handle, name, caller)             ? (void *)wrapping_dlsym
           : needs_watching(handle, name, caller)           ? (void *)watching_dlsym
           : may_find_hooked_function(handle, name, caller) ? (void *)hooking_dlsym
                                                            : loader_real(REAL_DLSYM);
}

void *route_dlvsym(void *handle, const char *name, const char *version, uintptr_t caller)
{
    (void)version;
    rebinding_catch_up();
    if (rebinding_missing_import(handle))
        return (void *)refusing_lookup;
    return needs_wrapping(handle, name, caller)             ? (void *)wrapping_dlvsym
           : may_find_hooked_function(handle, name, caller) ? (void *)hooking_dlvsym
                                                            : loader_real(REAL_DLVSYM);
}

static void prepare_for_load(int flags)
{
    loader_mark_startup();
    image_expect_load();
    rebinding_catch_up();
    rebinding_expect_load(flags & RTLD_DEEPBIND);
}

void *route_dlopen(const char *path, int flags, const void *unused, uintptr_t caller)
{
    (void)unused;
    driver_modules_note_open(path, caller);
    prepare_for_load(flags);
    return loader_real(REAL_DLOPEN);
}

void *route_dlmopen(Lmid_t namespace, const char *path, int flags)
{
    int saved_errno = errno;
    if (namespace == LM_ID_BASE)
        prepare_for_load(flags);
    else if (path && session_start())
        notes_add(NOTE_NAMESPACE, path);
    errno = saved_errno;
    return loader_real(REAL_DLMOPEN);
}

EXPORTED int dlclose(void *handle)
{
    rebinding_catch_up();
    rebinding_note_close(handle);
    image_begin_close();
    int result = ((int (*)(void *))loader_real(REAL_DLCLOSE))(handle);
    int saved_errno = errno;
    image_end_close();
    errno = saved_errno;
    return result;
}
