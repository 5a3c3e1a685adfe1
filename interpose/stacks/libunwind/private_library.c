#include "stacks/libunwind/private_library.h"

#include "base/base.h"
#include "base/words.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_HEADERS = 32,
    /* Older C libraries' headers lack these two. */
    TAG_PACKED_SIZE = 35,
    TAG_PACKED = 36,
    TAG_COUNT,
};

struct library_file {
    long descriptor;
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[MOST_HEADERS];
};

/* Not pread(), which is a cancellation point. */
static bool read_at(const struct library_file *file, void *to, size_t size, uint64_t offset)
{
    return syscall(SYS_pread64, file->descriptor, to, size, offset) == (long)size;
}

static bool read_headers(struct library_file *file)
{
    const ElfW(Ehdr) *header = &file->header;
    return read_at(file, &file->header, sizeof *header, 0) && header->e_ident[EI_MAG0] == ELFMAG0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_type == ET_DYN &&
           header->e_machine == BY_MACHINE(EM_X86_64, EM_AARCH64) &&
           header->e_phnum <= MOST_HEADERS &&
           read_at(file, file->segments, header->e_phnum * sizeof *file->segments, header->e_phoff);
}

/* Code is mapped from the file, since a system may forbid running any other memory. */
static bool place_segment(const struct library_file *file, const ElfW(Phdr) * segment,
                          uintptr_t bias)
{
    uintptr_t start = bias + segment->p_vaddr, lead = start % (uintptr_t)getpagesize();
    if (!read_at(file, (void *)start, segment->p_filesz, segment->p_offset))
        return false;
    return !(segment->p_flags & PF_X) ||
           mmap((void *)(start - lead), lead + segment->p_filesz, PROT_READ | PROT_EXEC,
                MAP_PRIVATE | MAP_FIXED, (int)file->descriptor,
                (off_t)(segment->p_offset - lead)) != MAP_FAILED;
}

static bool place(const struct library_file *file, struct elf_image *image)
{
    const ElfW(Phdr) *first = file->segments, *end = first + file->header.e_phnum;
    size_t size = MEMORY_KEEP_SHARED_LIMIT + 1; /* so that it has pages of its own */
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        if (segment->p_type == PT_LOAD && segment->p_vaddr + segment->p_memsz > size)
            size = segment->p_vaddr + segment->p_memsz;
    uintptr_t bias = (uintptr_t)memory_keep(size + (size_t)getpagesize());
    *image = (struct elf_image){.bias = bias, .start = bias, .end = bias + size};
    for (const ElfW(Phdr) *segment = first; bias && segment < end; segment++) {
        if (segment->p_type == PT_LOAD && !place_segment(file, segment, bias))
            return false;
        if (segment->p_type == PT_DYNAMIC)
            image->dynamic = (const ElfW(Dyn) *)(bias + segment->p_vaddr);
    }
    return image->dynamic;
}

static bool relocate(uintptr_t bias, const uintptr_t *tags, size_t table_tag, size_t size_tag,
                     private_import *import)
{
    const ElfW(Rela) *table = (const ElfW(Rela) *)(bias + tags[table_tag]);
    for (size_t i = 0; i < tags[size_tag] / sizeof *table; i++) {
        const ElfW(Sym) *symbol =
            (const ElfW(Sym) *)(bias + tags[DT_SYMTAB]) + ELF64_R_SYM(table[i].r_info);
        const char *name = (const char *)(bias + tags[DT_STRTAB] + symbol->st_name);
        uintptr_t *slot = (uintptr_t *)(bias + table[i].r_offset);
        switch (ELF64_R_TYPE(table[i].r_info)) {
        case BY_MACHINE(R_X86_64_RELATIVE, R_AARCH64_RELATIVE):
            *slot = bias + (uintptr_t)table[i].r_addend;
            break;
        case BY_MACHINE(R_X86_64_64, R_AARCH64_ABS64):
        case BY_MACHINE(R_X86_64_GLOB_DAT, R_AARCH64_GLOB_DAT):
        case BY_MACHINE(R_X86_64_JUMP_SLOT, R_AARCH64_JUMP_SLOT):
            *slot = (symbol->st_shndx ? bias + symbol->st_value : (uintptr_t)import(name)) +
                    (uintptr_t)table[i].r_addend;
            break;
        case BY_MACHINE(R_X86_64_TLSDESC, R_AARCH64_TLSDESC):
            *slot = (uintptr_t)import("__tls_get_addr");
            break;
        case BY_MACHINE(R_X86_64_NONE, R_AARCH64_NONE):
        case BY_MACHINE(R_X86_64_DTPMOD64, R_AARCH64_TLS_DTPMOD):
        case BY_MACHINE(R_X86_64_DTPOFF64, R_AARCH64_TLS_DTPREL):
        case BY_MACHINE(R_X86_64_TPOFF64, R_AARCH64_TLS_TPREL):
            break;
        default:
            return false;
        }
    }
    return true;
}

/*
 * Applies DT_RELR relocations. An even entry is the offset of a pointer. An odd entry has a bit for
 * each of the next 63 words.
 */
static void relocate_packed(uintptr_t bias, const uintptr_t *entries, size_t count)
{
    uintptr_t place_offset = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_bitmap = entries[i] & 1;
        uintptr_t bits = is_bitmap ? entries[i] >> 1 : 1;
        place_offset = is_bitmap ? place_offset : entries[i];
        for (unsigned bit = 0; bit < (is_bitmap ? 63 : 1); bit++, place_offset += sizeof bias)
            if (bits >> bit & 1)
                *(uintptr_t *)(bias + place_offset) += bias;
    }
}

static bool link_image(const struct elf_image *image, private_import *import)
{
    uintptr_t tags[TAG_COUNT] = {0}, bias = image->bias;
    for (const ElfW(Dyn) *entry = image->dynamic; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_TEXTREL)
            return false;
        if ((uint64_t)entry->d_tag < TAG_COUNT)
            tags[entry->d_tag] = entry->d_un.d_val;
    }
    relocate_packed(bias, (const uintptr_t *)(bias + tags[TAG_PACKED]),
                    tags[TAG_PACKED_SIZE] / sizeof bias);
    return relocate(bias, tags, DT_RELA, DT_RELASZ, import) &&
           relocate(bias, tags, DT_JMPREL, DT_PLTRELSZ, import);
}

bool private_library_open(const char *path, private_import *import, struct elf_image *image)
{
    struct library_file file = {.descriptor =
                                    syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)};
    if (file.descriptor < 0)
        return false;
    bool is_placed = read_headers(&file) && place(&file, image);
    syscall(SYS_close, file.descriptor);
    return is_placed && link_image(image, import);
}
