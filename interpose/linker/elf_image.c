#include "linker/elf_image.h"

#include "base/base.h"
#include "base/words.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HIDDEN_VERSION = 0x8000,
    RELOCATION_CALL = BY_MACHINE(R_X86_64_JUMP_SLOT, R_AARCH64_JUMP_SLOT),
    RELOCATION_GOT = BY_MACHINE(R_X86_64_GLOB_DAT, R_AARCH64_GLOB_DAT),
    RELOCATION_POINTER = BY_MACHINE(R_X86_64_64, R_AARCH64_ABS64),
    RELOCATION_COPY = BY_MACHINE(R_X86_64_COPY, R_AARCH64_COPY),
};

static uintptr_t dynamic_value(const struct elf_image *image, int64_t tag)
{
    for (const ElfW(Dyn) *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The dynamic linker relocates these entries in place, except where they are read-only. */
static const void *dynamic_pointer(const struct elf_image *image, int64_t tag)
{
    uintptr_t value = dynamic_value(image, tag);
    return (const void *)(value && value < image->bias ? value + image->bias : value);
}

struct elf_image elf_from_info(const struct dl_phdr_info *info)
{
    struct elf_image image = {.bias = info->dlpi_addr,
                              .start = UINTPTR_MAX,
                              .path = info->dlpi_name ? info->dlpi_name : "",
                              .headers = info->dlpi_phdr,
                              .header_count = info->dlpi_phnum};
    for (size_t i = 0; i < image.header_count; i++) {
        const ElfW(Phdr) *header = &image.headers[i];
        uintptr_t start = image.bias + header->p_vaddr;
        if (header->p_type == PT_DYNAMIC)
            image.dynamic = (const ElfW(Dyn) *)start;
        if (header->p_type == PT_LOAD && start < image.start)
            image.start = start;
        /*
         * An old dynamic linker has a gap of 2 MiB before its data, and other objects may lie
         * there. So the dynamic linker's range leaves out its data.
         */
        bool is_past_gap = image.bias == _r_debug.r_ldbase && (header->p_flags & PF_W);
        if (header->p_type == PT_LOAD && start + header->p_memsz > image.end && !is_past_gap)
            image.end = start + header->p_memsz;
    }
    return image;
}

uintptr_t elf_readable_end(const struct elf_image *image, uintptr_t address)
{
    for (size_t i = 0; i < image->header_count; i++) {
        const ElfW(Phdr) *header = &image->headers[i];
        uintptr_t start = image->bias + header->p_vaddr;
        if (header->p_type == PT_LOAD && (header->p_flags & PF_R) &&
            address - start < header->p_memsz)
            return start + header->p_memsz;
    }
    return address;
}

uintptr_t elf_segment_address(const struct elf_image *image, uint32_t type)
{
    for (size_t i = 0; i < image->header_count; i++)
        if (image->headers[i].p_type == type)
            return image->bias + image->headers[i].p_vaddr;
    return 0;
}

bool elf_is_own(const struct elf_image *image)
{
    return image->dynamic == _DYNAMIC;
}

bool elf_is_recorder(const struct elf_image *image)
{
    return elf_find_symbol(image, "refaudit_control");
}

static const struct link_map *own_link_map(void)
{
    const struct link_map *map = _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

const char *elf_own_path(void)
{
    const struct link_map *map = own_link_map();
    return map ? map->l_name : "";
}

static bool defines(const struct elf_image *image, uint32_t index, const char *name,
                    bool is_default)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_pointer(image, DT_SYMTAB) + index;
    const uint16_t *versions = dynamic_pointer(image, DT_VERSYM);
    const char *strings = dynamic_pointer(image, DT_STRTAB);
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_VISIBILITY(symbol->st_other) != STV_HIDDEN &&
           is_default == !(versions && (versions[index] & HIDDEN_VERSION)) &&
           compare_text(strings + symbol->st_name, name) == 0;
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    return hash;
}

static const uint32_t *gnu_buckets(const uint32_t *table)
{
    uint32_t bloom_words = table[2];
    return table + 4 + bloom_words * (sizeof(ElfW(Addr)) / sizeof *table);
}

static uint32_t find_by_gnu_hash(const struct elf_image *image, const uint32_t *table,
                                 const char *name, bool is_default)
{
    uint32_t hash = gnu_hash(name), bucket_count = table[0], first_hashed = table[1];
    const uint32_t *buckets = gnu_buckets(table), *hashes = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t stored = hashes[index - first_hashed];
        if ((stored | 1) == (hash | 1) && defines(image, index, name, is_default))
            return index;
        if (stored & 1)
            break;
    }
    return 0;
}

static uint32_t find_by_sysv_hash(const struct elf_image *image, const uint32_t *table,
                                  const char *name, bool is_default)
{
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (unsigned char)*c;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    const uint32_t *buckets = table + 2, *chain = buckets + table[0];
    uint32_t index = table[0] ? buckets[hash % table[0]] : 0;
    while (index && !defines(image, index, name, is_default))
        index = chain[index];
    return index;
}

static const ElfW(Sym) *
    find_symbol(const struct elf_image *image, const char *name, bool is_default)
{
    const uint32_t *gnu = dynamic_pointer(image, DT_GNU_HASH);
    const uint32_t *sysv = gnu ? NULL : dynamic_pointer(image, DT_HASH);
    uint32_t index = gnu    ? find_by_gnu_hash(image, gnu, name, is_default)
                     : sysv ? find_by_sysv_hash(image, sysv, name, is_default)
                            : 0;
    return index ? (const ElfW(Sym) *)dynamic_pointer(image, DT_SYMTAB) + index : NULL;
}

const ElfW(Sym) * elf_find_symbol(const struct elf_image *image, const char *name)
{
    return find_symbol(image, name, true);
}

void *elf_find_function(const struct elf_image *image, const char *name)
{
    const ElfW(Sym) *symbol = elf_find_symbol(image, name);
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
        return NULL;
    uintptr_t address = image->bias + symbol->st_value;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(void))address)();
    return (void *)address;
}

bool elf_defines_version(const struct elf_image *image, const char *version)
{
    const char *strings = dynamic_pointer(image, DT_STRTAB),
               *at = dynamic_pointer(image, DT_VERDEF);
    for (size_t left = dynamic_value(image, DT_VERDEFNUM); at && left; left--) {
        const ElfW(Verdef) *definition = (const ElfW(Verdef) *)at;
        if (strcmp(strings + ((const ElfW(Verdaux) *)(at + definition->vd_aux))->vda_name,
                   version) == 0)
            return true;
        at += definition->vd_next;
    }
    return false;
}

/* A symbol without a version, as in another preloaded library, satisfies any version. */
bool elf_provides_version(const struct elf_image *image, const char *name, const char *version)
{
    const uint16_t *versions = dynamic_pointer(image, DT_VERSYM);
    const ElfW(Sym) *symbols = dynamic_pointer(image, DT_SYMTAB);
    return !versions || versions[elf_find_symbol(image, name) - symbols] <= VER_NDX_GLOBAL ||
           elf_defines_version(image, version);
}

static uint32_t count_symbols(const struct elf_image *image)
{
    const uint32_t *gnu = dynamic_pointer(image, DT_GNU_HASH);
    const uint32_t *sysv = dynamic_pointer(image, DT_HASH);
    if (!gnu)
        return sysv ? sysv[1] : 0;
    const uint32_t *buckets = gnu_buckets(gnu), *hashes = buckets + gnu[0];
    uint32_t last = 0;
    for (uint32_t i = 0; i < gnu[0]; i++)
        last = buckets[i] > last ? buckets[i] : last;
    while (last && !(hashes[last - gnu[1]] & 1))
        last++;
    return last ? last + 1 : gnu[1];
}

const char *elf_needed_version(const struct elf_image *image, const char *name)
{
    const ElfW(Sym) *symbols = dynamic_pointer(image, DT_SYMTAB);
    const uint16_t *versions = dynamic_pointer(image, DT_VERSYM);
    const char *strings = dynamic_pointer(image, DT_STRTAB),
               *at = dynamic_pointer(image, DT_VERNEED);
    uint32_t index = 1, count = versions && at ? count_symbols(image) : 0;
    while (index < count && (symbols[index].st_shndx != SHN_UNDEF ||
                             compare_text(strings + symbols[index].st_name, name) != 0))
        index++;
    for (size_t left = index < count ? dynamic_value(image, DT_VERNEEDNUM) : 0; left; left--) {
        const ElfW(Verneed) *file = (const ElfW(Verneed) *)at;
        const char *entry = at + file->vn_aux;
        for (size_t i = 0; i < file->vn_cnt; i++, entry += ((const ElfW(Vernaux) *)entry)->vna_next)
            if (((const ElfW(Vernaux) *)entry)->vna_other == versions[index])
                return strings + ((const ElfW(Vernaux) *)entry)->vna_name;
        at += file->vn_next;
    }
    return NULL;
}

uint32_t elf_fingerprint(const struct elf_image *image, const char *prefix)
{
    const ElfW(Sym) *symbols = dynamic_pointer(image, DT_SYMTAB);
    const char *strings = dynamic_pointer(image, DT_STRTAB);
    uint32_t sum = 0;
    for (uint32_t i = count_symbols(image); i-- > 1;)
        if (symbols[i].st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            strncmp(strings + symbols[i].st_name, prefix, strlen(prefix)) == 0)
            sum += (uint32_t)mix(gnu_hash(strings + symbols[i].st_name));
    return sum;
}

static void *find_function_after(const struct link_map *map, const char *name)
{
    void *found = NULL;
    while (!found && map && (map = map->l_next)) {
        const struct elf_image image = {.bias = map->l_addr, .dynamic = map->l_ld};
        found = elf_is_recorder(&image) ? NULL : elf_find_function(&image, name);
    }
    return found;
}

void *elf_find_function_after_own(const char *name)
{
    return find_function_after(own_link_map(), name);
}

void *elf_find_system_function(const char *name)
{
    void *found = elf_find_function_after_own(name);
    return found ? found : find_function_after(_r_debug.r_map, name);
}

void *elf_find_replaced_function(const char *name)
{
    void *current = elf_find_system_function(name);
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        const struct elf_image image = {.bias = map->l_addr, .dynamic = map->l_ld};
        if (elf_find_function(&image, name) != current)
            continue;
        const ElfW(Sym) *replaced = find_symbol(&image, name, false);
        return replaced ? (void *)(image.bias + replaced->st_value) : current;
    }
    return current;
}

const char *elf_needed(const struct elf_image *image, size_t n)
{
    for (const ElfW(Dyn) *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && n-- == 0)
            return (const char *)dynamic_pointer(image, DT_STRTAB) + entry->d_un.d_val;
    return NULL;
}

bool elf_answers_to(const struct elf_image *image, const char *needed)
{
    uintptr_t soname = dynamic_value(image, DT_SONAME);
    if (soname && strcmp((const char *)dynamic_pointer(image, DT_STRTAB) + soname, needed) == 0)
        return true;
    return strcmp(basename(image->path), basename(needed)) == 0;
}

size_t elf_build_id(const struct elf_image *image, uint8_t *id, size_t capacity)
{
    for (size_t i = 0; i < image->header_count; i++) {
        const ElfW(Phdr) *header = &image->headers[i];
        if (header->p_type != PT_NOTE)
            continue;
        size_t padding = header->p_align == 8 ? 7 : 3;
        const char *notes = (const char *)(image->bias + header->p_vaddr);
        for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= header->p_memsz;) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
            size_t content = (at + sizeof *note + note->n_namesz + padding) & ~padding;
            at = (content + note->n_descsz + padding) & ~padding;
            if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
                at <= header->p_memsz && memcmp(note + 1, "GNU", sizeof "GNU") == 0) {
                size_t size = note->n_descsz < capacity ? note->n_descsz : capacity;
                memcpy(id, notes + content, size);
                return size;
            }
        }
    }
    return 0;
}

static void visit_relocations(const struct elf_image *image, const ElfW(Rela) * table, size_t first,
                              size_t size, elf_import_visitor *visit)
{
    const ElfW(Sym) *symbols = dynamic_pointer(image, DT_SYMTAB);
    const char *strings = dynamic_pointer(image, DT_STRTAB);
    for (size_t i = first; table && i < size / sizeof *table; i++) {
        uint64_t kind = ELF64_R_TYPE(table[i].r_info);
        bool is_pointer = kind == RELOCATION_POINTER && table[i].r_addend == 0 &&
                          table[i].r_offset % sizeof(void *) == 0;
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        bool is_copy = kind == RELOCATION_COPY && symbol->st_size == sizeof(void *);
        if (kind != RELOCATION_CALL && kind != RELOCATION_GOT && !is_pointer && !is_copy)
            continue;
        visit(image, &(struct elf_import){(void **)(image->bias + table[i].r_offset),
                                          strings + symbol->st_name, symbol,
                                          kind == RELOCATION_CALL, is_copy});
    }
}

void elf_visit_imports(const struct elf_image *image, bool with_calls, elf_import_visitor *visit)
{
    visit_relocations(image, dynamic_pointer(image, DT_RELA), dynamic_value(image, DT_RELACOUNT),
                      dynamic_value(image, DT_RELASZ), visit);
    if (with_calls)
        visit_relocations(image, dynamic_pointer(image, DT_JMPREL), 0,
                          dynamic_value(image, DT_PLTRELSZ), visit);
}

void elf_rebind(const struct elf_image *image, void **slot, void *target)
{
    size_t page_size = (size_t)getpagesize();
    uintptr_t page = (uintptr_t)slot & ~(page_size - 1);
    bool is_writable = false, is_sealed = false;
    for (size_t i = 0; i < image->header_count; i++) {
        const ElfW(Phdr) *header = &image->headers[i];
        uintptr_t start = image->bias + header->p_vaddr, end = start + header->p_memsz;
        if (header->p_type == PT_LOAD && (uintptr_t)slot - start < header->p_memsz)
            is_writable = header->p_flags & PF_W;
        if (header->p_type == PT_GNU_RELRO)
            is_sealed = page >= (start & ~(page_size - 1)) && page + page_size <= end;
    }
    if (!is_writable || (is_sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE)))
        return;
    STORE(*slot, target);
    if (is_sealed)
        mprotect((void *)page, page_size, PROT_READ);
}
