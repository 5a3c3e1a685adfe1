/*
 * Reads the dynamic sections of loaded objects. Unlike dlsym, this takes no lock that a library's
 * constructor may hold, leaves dlerror alone, and works before any constructor has run.
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct elf_image {
    uintptr_t bias;
    uintptr_t start;
    uintptr_t end;
    const char *path;
    const ElfW(Dyn) * dynamic;
    const ElfW(Phdr) * headers;
    size_t header_count;
};

struct elf_import {
    void **slot;
    const char *name;
    const ElfW(Sym) * symbol;
    bool is_call; /* a PLT slot, which may not have been bound yet */
    bool is_copy; /* the program's own copy of a library's pointer variable */
};

struct elf_image elf_from_info(const struct dl_phdr_info *info);

static inline bool elf_contains(const struct elf_image *image, uintptr_t address)
{
    return address - image->start < image->end - image->start;
}

/* Where the readable segment that holds the address ends; the address itself if there is none. */
uintptr_t elf_readable_end(const struct elf_image *image, uintptr_t address);
uintptr_t elf_segment_address(const struct elf_image *image, uint32_t type);

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static inline bool elf_is_own_code(uintptr_t address)
{
    return address - (uintptr_t)__ehdr_start < (uintptr_t)__etext - (uintptr_t)__ehdr_start;
}

bool elf_is_own(const struct elf_image *image);

/*
 * Whether the image is this recorder, or another copy that was preloaded too. Calls are forwarded
 * to neither.
 */
bool elf_is_recorder(const struct elf_image *image);
const char *elf_own_path(void);

/* The default version of a symbol that the image itself defines. */
const ElfW(Sym) * elf_find_symbol(const struct elf_image *image, const char *name);
void *elf_find_function(const struct elf_image *image, const char *name);

/* The version that the image asks for of a symbol that it imports, or NULL. */
const char *elf_needed_version(const struct elf_image *image, const char *name);
bool elf_provides_version(const struct elf_image *image, const char *name, const char *version);
bool elf_defines_version(const struct elf_image *image, const char *version);

/* Sums hashes of the names of the image's functions with this prefix, as scripts/abi.py does. */
uint32_t elf_fingerprint(const struct elf_image *image, const char *prefix);
/* The first definition in the objects that were loaded after the recorder, or NULL. */
void *elf_find_function_after_own(const char *name);

/*
 * Like elf_find_function_after_own, but then tries the libraries before the recorder too, since the
 * C library may itself have been preloaded ahead of it.
 */
void *elf_find_system_function(const char *name);

/*
 * Like elf_find_system_function, but returns the older symbol version that the default one has
 * replaced, if there is one.
 */
void *elf_find_replaced_function(const char *name);

/* The n-th DT_NEEDED name, or NULL. */
const char *elf_needed(const struct elf_image *image, size_t n);
bool elf_answers_to(const struct elf_image *image, const char *needed);
size_t elf_build_id(const struct elf_image *image, uint8_t *id, size_t capacity);

typedef void elf_import_visitor(const struct elf_image *image, const struct elf_import *import);
void elf_visit_imports(const struct elf_image *image, bool with_calls, elf_import_visitor *visit);
void elf_rebind(const struct elf_image *image, void **slot, void *target);
