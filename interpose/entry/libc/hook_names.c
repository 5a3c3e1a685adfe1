#include "entry/libc/hook_names.h"

#include "base/base.h"
#include "entry/libc/hooks.h"

void *hooks_find(const char *name)
{
#define RETURN_IF_NAMED(hook, version)  \
    if (compare_text(name, #hook) == 0) \
        return (void *)hook_##hook;
    LIBC_HOOKS(RETURN_IF_NAMED)
    return NULL;
}

/*
 * Only the C library's own function is replaced. A later preload's wrapper may ask for the C
 * library's function, and must not be led back to itself.
 */
void *hooks_find_for(const char *name, const void *function)
{
    void *current = function ? hooks_find(name) : NULL;
    if (!current || function == elf_find_system_function(name))
        return current;
#define RETURN_IF_REPLACED(hook, version)                                               \
    if (compare_text(name, #hook) == 0 && function == elf_find_replaced_function(name)) \
        return (void *)hook_replaced_##hook;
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
