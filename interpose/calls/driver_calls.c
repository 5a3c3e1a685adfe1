#include "calls/driver_calls.h"

#include "stacks/unwinder.h"

#include <string.h>
#include <sys/mman.h>

/* The functions to which some driver, or a driver's helper module, has a pointer. */
static bool is_pointed_to[FUNCTION_COUNT];

/* A thread gets its own unwinder only with a ledger, which a driver's calls must not start. */
static struct unwinder *spare_unwinder;

void driver_calls_note_pointer(const struct image *holder, const struct api_function *function)
{
    if (driver_modules_helps(holder, function->api))
        STORE(is_pointed_to[function->id], true);
}

static void note_import(const struct elf_image *image, const struct elf_import *import)
{
    (void)image;
    const struct api_function *function = api_find_function(import->name);
    if (function && import->symbol->st_shndx == SHN_UNDEF)
        STORE(is_pointed_to[function->id], true);
}

/* The module is on this thread's stack, so it cannot be unloaded meanwhile. */
static void list_imported_pointers(struct image *image)
{
    if (LOAD(image->role.has_imports_listed))
        return;
    elf_visit_imports(&image->elf, false, note_import);
    STORE(image->role.has_imports_listed, true);
}

static bool is_inside_other_driver(const struct call_source *source)
{
    return source->within && source->within->api != source->function->api &&
           !apis[source->within->api].is_layer;
}

/*
 * Whether a helper module's call was made for a driver. Only the stack can tell, since the program
 * may use the helper too, and the helper may call the program back.
 */
static bool leads_to_driver(const struct unwound_stack *stack, const struct call_source *source)
{
    unsigned api = source->function->api;
    for (size_t i = 1; i < stack->depth; i++) {
        struct image *image = stack->frames[i].image;
        if (elf_is_own_code(stack->frames[i].address - 1)) {
            if (is_inside_other_driver(source))
                return true;
        } else if (driver_modules_drives(image, api)) {
            list_imported_pointers(image);
            return true;
        } else if (!driver_modules_helps(image, api) && !(image->runtime_of && *image->elf.path)) {
            return false;
        }
    }
    return false;
}

static bool helper_works_for_driver(const struct call_source *source)
{
    struct unwinder *unwinder = __atomic_exchange_n(&spare_unwinder, NULL, __ATOMIC_ACQ_REL);
    if (!unwinder && !(unwinder = memory_map(sizeof *unwinder)))
        return false;
    unwinder_run(unwinder, source->words, MAX_UNWOUND);
    bool is_for_driver = leads_to_driver(&unwinder->stack, source);
    unwinder = __atomic_exchange_n(&spare_unwinder, unwinder, __ATOMIC_ACQ_REL);
    if (unwinder)
        munmap(unwinder, sizeof *unwinder);
    return is_for_driver;
}

/*
 * Whether the calling instruction named one of our stubs. A call through a variable does so only if
 * the variable holds a stub, rather than a callback.
 */
static bool names_our_stub(const struct call_source *source)
{
#ifdef __x86_64__
    const uint8_t *code = (const uint8_t *)source->words[RETURN_ADDRESS_WORD];
    if (source->is_direct && code[-6] == 0xff && code[-5] == 0x15) {
        int32_t displacement;
        uintptr_t target, variable = (uintptr_t)code;
        memcpy(&displacement, code - 4, sizeof displacement);
        variable += (uintptr_t)(intptr_t)displacement;
        if (elf_readable_end(&source->caller->elf, variable) < variable + sizeof target)
            return false;
        memcpy(&target, (const void *)variable, sizeof target);
        return elf_is_own_code(target);
    }
#endif
    return source->is_direct;
}

NOINLINE enum call_maker driver_calls_find_maker(const struct call_source *source)
{
    /* The return address is ours, so the function that we called has ended in a tail call. */
    if (elf_is_own_code(source->words[RETURN_ADDRESS_WORD]))
        return is_inside_other_driver(source) ? MADE_BY_EITHER : MADE_BY_PROGRAM;
    if (!driver_modules_drives(source->caller, source->function->api) &&
        !helper_works_for_driver(source))
        return MADE_BY_PROGRAM;
    if (source->is_slot || names_our_stub(source))
        return MADE_BY_DRIVER;
    list_imported_pointers(source->caller);
    return LOAD(is_pointed_to[source->function->id]) ? MADE_BY_EITHER : MADE_BY_PROGRAM;
}
