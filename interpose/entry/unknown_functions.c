#include "entry/unknown_functions.h"

#include "handles/handle.h"
#include "handles/misuse.h"
#include "ledger/notes.h"
#include "linker/loader.h"
#include "process/thread.h"

#include <errno.h>
#include <string.h>

enum {
    ARGUMENTS_READ = 6
};

static const char *const COUNTING_WORDS[] = {
    "Destroy",    "Release", "Retain",      "Free",        "Unload",   "Close",   "Unregister",
    "Deregister", "Unmap",   "Detach",      "_destroy",    "_release", "_retain", "_free",
    "_unload",    "_close",  "_unregister", "_deregister", "_unmap",   "_detach", NULL};
static const char *const MAKING_WORDS[] = {"Create", "Alloc",   "Allocate",  "Malloc",  "Import",
                                           "Open",   "_create", "_allocate", "_import", NULL};

static PER_PROCESS uint8_t lock;

static bool is_small_letter(char letter)
{
    return letter >= 'a' && letter <= 'z';
}

/* An API's prefix is the small letters that start its marker, as in cuInit or hsa_init. */
static bool has_prefix_of(const char *name, unsigned api)
{
    const char *marker = apis[api].marker;
    size_t length = 0;
    while (is_small_letter(marker[length]) && name[length] == marker[length])
        length++;
    return length && !is_small_letter(marker[length]) && !is_small_letter(name[length]);
}

static bool has_whole_word(const char *name, const char *word)
{
    const char *at = strstr(name, word);
    return at && !is_small_letter(at[strlen(word)]);
}

static bool is_unknown(const char *name, const char *const *words)
{
    bool has_prefix = false, has_word = false;
    for (unsigned api = 0; api < API_COUNT; api++)
        has_prefix |= has_prefix_of(name, api);
    for (; has_prefix && *words; words++)
        has_word |= has_whole_word(name, *words);
    for (unsigned api = 0; has_word && api < API_COUNT; api++)
        if (has_prefix_of(name, api) && api_is_plain(&apis[api], name))
            return false;
    return has_word && !api_find_function(name);
}

bool unknown_functions_may_change_counts(const char *name)
{
    return is_unknown(name, COUNTING_WORDS);
}

void *unknown_functions_wrap(const char *name, void *target)
{
    if (!target || elf_is_own_code((uintptr_t)target))
        return target;
    /* The program may have a function of its own whose name starts that way. */
    const struct image *provider = image_at((uintptr_t)target);
    const ElfW(Sym) *symbol = elf_find_symbol(&provider->elf, name);
    if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
        return target;
    for (unsigned api = 0; api < API_COUNT; api++)
        if (has_prefix_of(name, api) && image_implements(provider, api))
            return binding_wrap_unknown(name, target);
    return target;
}

static void watch_import(const struct elf_image *image, const struct elf_import *import)
{
    if (import->symbol->st_shndx != SHN_UNDEF || import->is_copy ||
        ELF64_ST_TYPE(import->symbol->st_info) == STT_OBJECT)
        return;
    bool may_make = is_unknown(import->name, MAKING_WORDS);
    for (unsigned api = 0; may_make && api < API_COUNT; api++)
        if (has_prefix_of(import->name, api))
            misuse_expect_unseen_creates(api);
    if (!unknown_functions_may_change_counts(import->name))
        return;
    void *target = *import->slot;
    if (import->is_call && elf_contains(image, (uintptr_t)target))
        target = loader_find_function(import->name, image->start,
                                      SCOPE_BEFORE_OWN | SCOPE_AFTER_OWN | SCOPE_GLOBAL |
                                          SCOPE_DEPENDENCIES | SCOPE_SAME_VERSION);
    void *stub = unknown_functions_wrap(import->name, target);
    if (stub == target)
        return;
    lock_take(&lock);
    elf_rebind(image, import->slot, stub);
    lock_drop(&lock);
}

COLD void unknown_functions_watch_imports(struct image *caller)
{
    int saved_errno = errno;
    STORE(caller->imports_watched_in, LOAD(caller->loads));
    if (caller->elf.end && !elf_is_own(&caller->elf))
        elf_visit_imports(&caller->elf, true, watch_import);
    errno = saved_errno;
}

COLD void unknown_functions_note_call(const struct binding *binding, const uintptr_t *words)
{
    struct thread *thread = ledger_current() ? thread_begin_recording() : NULL;
    if (!thread)
        return;
    bool had_handle = false;
    for (unsigned type = 0; type < TYPE_COUNT; type++) {
        if (!has_prefix_of(binding->unknown_name, api_types[type].api))
            continue;
        for (unsigned i = 0; i < ARGUMENTS_READ; i++)
            had_handle |= words[i] && handle_stop_judging(&thread->handles, type, words[i]);
    }
    if (had_handle)
        notes_add(NOTE_UNMODELLED, binding->unknown_name);
    thread_end_recording();
}
