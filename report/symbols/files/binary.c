#include "symbols/files/binary.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/files/debug_index.h"
#include "symbols/files/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

struct candidate {
    Elf *elf;
    int descriptor;
    uint64_t modified_unix_ns;
};

static void reject(struct candidate candidate)
{
    elf_end(candidate.elf);
    close(candidate.descriptor);
}

/*
 * Descriptors are closed early, since a ledger may name more modules than a process may have open
 * files. Call this after open_dwarf: libdw uses the descriptor to find split debug files.
 */
static void close_descriptor(struct candidate candidate)
{
    if (elf_cntl(candidate.elf, ELF_C_FDREAD) == 0)
        close(candidate.descriptor);
}

static struct candidate open_elf(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (struct candidate){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return (struct candidate){0};
    struct candidate candidate = {elf_begin(descriptor, ELF_C_READ_MMAP, NULL), descriptor,
                                  (uint64_t)status.st_mtim.tv_sec * 1000000000 +
                                      (uint64_t)status.st_mtim.tv_nsec};
    if (elf_kind(candidate.elf) == ELF_K_ELF)
        return candidate;
    reject(candidate);
    return (struct candidate){0};
}

static bool has_build_id(Elf *elf, const struct ledger_module *module)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    if (size > (ssize_t)sizeof module->build_id)
        size = sizeof module->build_id;
    return size > 0 && size == module->build_id_size &&
           memcmp(id, module->build_id, (size_t)size) == 0;
}

/* A .gnu_debuglink section holds the CRC-32 of the whole debug file. */
static bool has_checksum(Elf *elf, GElf_Word checksum)
{
    size_t size = 0;
    const Bytef *bytes = (const Bytef *)elf_rawfile(elf, &size);
    return crc32_z(0, bytes, size) == checksum;
}

static Dwarf *open_dwarf(Elf *elf)
{
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    Dwarf_CU *unit;
    if (dwarf && dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL) != 0) {
        dwarf_end(dwarf);
        return NULL;
    }
    return dwarf;
}

static void try_code(struct binary *binary, const char *path, const struct ledger_module *module)
{
    struct candidate candidate = binary->code ? (struct candidate){0} : open_elf(path);
    if (!candidate.elf)
        return;
    binary->was_rebuilt = module->build_id_size
                              ? !has_build_id(candidate.elf, module)
                              : candidate.modified_unix_ns != module->modified_unix_ns;
    if (binary->was_rebuilt) {
        reject(candidate);
        return;
    }
    binary->code = candidate.elf;
    binary->dwarf = open_dwarf(candidate.elf);
    close_descriptor(candidate);
    binary->built_unix_ns = candidate.modified_unix_ns;
}

static void try_debug(struct binary *binary, const char *path, const struct ledger_module *module,
                      const GElf_Word *link_checksum)
{
    struct candidate candidate = binary->dwarf ? (struct candidate){0} : open_elf(path);
    if (!candidate.elf)
        return;
    bool matches = module->build_id_size
                       ? has_build_id(candidate.elf, module)
                       : link_checksum && has_checksum(candidate.elf, *link_checksum);
    if (!matches || !(binary->dwarf = open_dwarf(candidate.elf))) {
        reject(candidate);
        return;
    }
    binary->debug = candidate.elf;
    close_descriptor(candidate);
    if (!binary->code)
        binary->built_unix_ns = candidate.modified_unix_ns;
}

static void search_debug_dir(struct binary *binary, const char *folder, const char *path,
                             const struct ledger_module *module)
{
    const char *id = debug_index_id(module);
    if (*id)
        try_debug(binary, pool_format("%s/.build-id/%.2s/%s.debug", folder, id, id + 2), module,
                  NULL);

    GElf_Word sum = 0;
    const char *link = binary->code ? dwelf_elf_gnu_debuglink(binary->code, &sum) : NULL;
    const char *name = link ? link : pool_format("%s.debug", text_base_name(path));
    try_debug(binary, pool_format("%s/%s", folder, name), module, link ? &sum : NULL);
    try_debug(binary, pool_format("%s%s/%s", folder, dirname(pool_text(path)), name), module,
              link ? &sum : NULL);
    try_debug(binary, pool_format("%s/%s", folder, text_base_name(path)), module, NULL);
}

static void fetch_the_rest(struct binary *binary, const struct ledger_module *module)
{
    uint64_t built_unix_ns = binary->built_unix_ns;
    const char *path = binary->code ? NULL : debuginfod_fetch(module, DEBUGINFOD_CODE);
    if (path)
        try_code(binary, path, module);
    path = binary->dwarf ? NULL : debuginfod_fetch(module, DEBUGINFOD_DEBUG);
    if (path)
        try_debug(binary, path, module, NULL);
    /* A download's time is not the build's time, so it cannot show whether source has changed. */
    binary->built_unix_ns = built_unix_ns;
}

struct binary binary_open(const struct binary_search *search, const char *path,
                          const struct ledger_module *module)
{
    struct binary binary = {0};
    const char *root = search->sysroot ? search->sysroot : "";
    const char *rooted = pool_format("%s%s", root, path);
    elf_version(EV_CURRENT);
    try_code(&binary, rooted, module);
    for (size_t i = 0; i < search->debug_dir_count; i++)
        try_code(&binary, pool_format("%s/%s", search->debug_dirs[i], text_base_name(path)),
                 module);
    if (*root)
        try_code(&binary, path, module);

    for (size_t i = 0; i < search->debug_dir_count; i++)
        search_debug_dir(&binary, search->debug_dirs[i], path, module);
    const char *beside = dirname(pool_text(rooted));
    search_debug_dir(&binary, beside, path, module);
    search_debug_dir(&binary, pool_format("%s/.debug", beside), path, module);
    search_debug_dir(&binary, pool_format("%s/usr/lib/debug", root), path, module);
    for (size_t i = 0; i < search->debug_dir_count; i++) {
        const char *found;
        for (size_t nth = 0;
             !binary.dwarf && (found = debug_index_find(search->debug_dirs[i], module, nth)); nth++)
            try_debug(&binary, found, module, NULL);
    }
    fetch_the_rest(&binary, module);
    return binary;
}

const uint8_t *binary_x86_code(const struct binary *binary, uint64_t start, uint64_t end)
{
    Elf *elf = binary->code;
    GElf_Ehdr header;
    GElf_Phdr segment;
    if (!elf || !gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64)
        return NULL;
    size_t size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &size);
    for (int i = 0; file && i < header.e_phnum && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_vaddr <= start && start < end &&
            start - segment.p_vaddr < segment.p_filesz && segment.p_offset <= size &&
            end - segment.p_vaddr <= size - segment.p_offset)
            return file + segment.p_offset + (start - segment.p_vaddr);
    return NULL;
}
