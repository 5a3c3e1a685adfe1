/* AddressSanitizer's shared runtime refuses to start behind a preload, unless an option allows it.
 */
#include "base/base.h"
#include "linker/elf_image.h"

#define OPTIONS_FUNCTION "__asan_default_options"

static const char *(*programs_options)(void);

/* The options of the program, or else of a library, follow ours. */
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

/* A slot that holds neither of these values has not been relocated yet. */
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
 * A program's own definition would hide ours, and the runtime asks before any constructor runs.
 * Only the resolver of an indirect function runs earlier: while the recorder is being relocated.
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
