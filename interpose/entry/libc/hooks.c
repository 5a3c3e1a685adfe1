#include "entry/libc/hooks.h"

#include "base/base.h"

/* These are the exported stubs, so that a looked-up hook equals a linked one. */
#define DECLARE_STUB(hook, version) \
    extern char versioned_##hook[] __attribute__((visibility("hidden")));
#define DECLARE_REPLACED_STUB(hook, version) DECLARE_STUB(replaced_##hook, version)
LIBC_HOOKS(DECLARE_STUB)
REPLACED_LIBC_HOOKS(DECLARE_REPLACED_STUB)

void *hooks_find(const char *name)
{
#define RETURN_IF_NAMED(hook, version)  \
    if (compare_text(name, #hook) == 0) \
        return versioned_##hook;
    LIBC_HOOKS(RETURN_IF_NAMED)
    return NULL;
}

/* A later preload that wraps the function may ask for the C library's, and must not get itself. */
void *hooks_find_for(const char *name, const void *function)
{
    void *current = function ? hooks_find(name) : NULL;
    if (!current || function == elf_find_system_function(name))
        return current;
#define RETURN_IF_REPLACED(hook, version)                                               \
    if (compare_text(name, #hook) == 0 && function == elf_find_replaced_function(name)) \
        return versioned_replaced_##hook;
    REPLACED_LIBC_HOOKS(RETURN_IF_REPLACED)
    return NULL;
}

#define TEXT_OF(version) #version

void *hooks_choose_version(const char *name, const char *version, void *function)
{
    if (!version || function != elf_find_system_function(name))
        return function;
#define RETURN_IF_ASKED_FOR(hook, replaced)                                              \
    if (compare_text(name, #hook) == 0 && compare_text(version, TEXT_OF(replaced)) == 0) \
        return elf_find_replaced_function(name);
    REPLACED_LIBC_HOOKS(RETURN_IF_ASKED_FOR)
    return function;
}
