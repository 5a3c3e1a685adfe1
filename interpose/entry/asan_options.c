/*
 * Sets the option that lets AddressSanitizer's shared runtime start although the recorder is loaded
 * before it. By default it refuses to.
 */
#include "base/base.h"
#include "linker/elf_image.h"

#define OPTIONS_FUNCTION "__asan_default_options"

static const char *(*programs_options)(void);

/* Returns our option, followed by the default options of the program, or else of a library. */
EXPORTED const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    static char options[4096];
    const char *(*next)(void) =
        programs_options ? (void *)programs_options : elf_find_function_after_own(OPTIONS_FUNCTION);
    struct writer writer = WRITER(options);
    write_text(&writer, "verify_asan_link_order=0:");
    write_text(&writer, next ? next() : "");
    return options;
}

/*
 * Points the runtime's import at our function. A slot that holds neither the program's function nor
 * an address in the runtime itself has not been relocated yet, and is left alone.
 */
static void take_over_import(const struct elf_image *image, const struct elf_import *import)
{
    if (compare_text(import->name, OPTIONS_FUNCTION) == 0 &&
        (*import->slot == (void *)programs_options ||
         elf_contains(image, (uintptr_t)*import->slot)))
        elf_rebind(image, import->slot, (void *)__asan_default_options);
}

static void do_nothing(void)
{
}

/*
 * If the program defines __asan_default_options, that hides ours, and the runtime calls it before
 * any constructor runs. So the runtime's import is redirected in the resolver of an indirect
 * function, the only code that runs earlier: while the recorder is being relocated.
 */
__attribute__((used)) static void (*precede_programs_options(void))(void)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        struct elf_image image = {.bias = map->l_addr, .dynamic = map->l_ld};
        if (!map->l_prev && !(programs_options = elf_find_function(&image, OPTIONS_FUNCTION)))
            break;
        if (!map->l_prev || !elf_find_symbol(&image, "__asan_init"))
            continue;
        const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)map->l_addr;
        image = elf_from_info(
            &(struct dl_phdr_info){.dlpi_addr = map->l_addr,
                                   .dlpi_phdr = (const ElfW(Phdr) *)(map->l_addr + header->e_phoff),
                                   .dlpi_phnum = header->e_phnum});
        elf_visit_imports(&image, true, take_over_import);
    }
    return do_nothing;
}

static void resolved_early(void) __attribute__((ifunc("precede_programs_options")));
__attribute__((used)) static void (*const needs_resolving)(void) = resolved_early;
