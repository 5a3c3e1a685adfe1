/* Looks symbols up as the dynamic linker would have done had the recorder not been there. */
#pragma once

#include "linker/elf_image.h"

enum loader_scope {
    SCOPE_BEFORE_OWN = 1 << 0,   /* the program and earlier preloads */
    SCOPE_AFTER_OWN = 1 << 1,    /* everything else that was loaded at start-up */
    SCOPE_GLOBAL = 1 << 2,       /* what has been opened with RTLD_GLOBAL since */
    SCOPE_DEPENDENCIES = 1 << 3, /* the caller and what it needs */
    SCOPE_ANYWHERE = 1 << 4,
    SCOPE_PAST_CALLER = 1 << 5,  /* skip the caller and what precedes it, as RTLD_NEXT does */
    SCOPE_SAME_VERSION = 1 << 6, /* only the symbol version that the caller imports */
    SCOPE_VARIABLES = 1 << 7,    /* find variables as well as functions */
};

/* Notes which objects came with the program. Must precede the first dlopen. */
void loader_mark_startup(void);
size_t loader_count_startup_images(void);
size_t loader_count_images(void);
bool loader_is_under_valgrind(void);
bool loader_find_containing(uintptr_t address, struct elf_image *image);
bool loader_precedes_own(const struct elf_image *image);

/* Searches the scopes in the order above. */
void *loader_find_function(const char *name, uintptr_t caller, unsigned scopes);

/*
 * Like loader_find_function, for an object's import. Call it from within link_map_visit.
 * SCOPE_DEPENDENCIES then starts at `opened`: the object that dlopen was asked for, which may have
 * brought the importer with it.
 */
void *loader_find_import(const char *name, const struct elf_image *importer,
                         const struct elf_image *opened, unsigned scopes);

/* The C library's own functions, or the next preload's. */
enum loader_function {
    REAL_DLOPEN,
    REAL_DLMOPEN,
    REAL_DLCLOSE,
    REAL_DLSYM,
    REAL_DLVSYM,
};
void *loader_real(enum loader_function which);
