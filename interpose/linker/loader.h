/* Works out what the dynamic linker would have done had the recorder not been there. */
#pragma once

#include "linker/elf_image.h"

enum loader_scope {
    SCOPE_BEFORE_OWN = 1 << 0,   /* the program and earlier preloads */
    SCOPE_AFTER_OWN = 1 << 1,    /* everything else that was loaded at start-up */
    SCOPE_DEPENDENCIES = 1 << 2, /* the caller and what it needs */
    SCOPE_ANYWHERE = 1 << 3,
    SCOPE_PAST_CALLER = 1 << 4,  /* as for RTLD_NEXT */
    SCOPE_SAME_VERSION = 1 << 5, /* as the caller imports */
};

/* Notes which objects came with the program. Must precede the first dlopen. */
void loader_mark_startup(void);
size_t loader_count_images(void);
bool loader_is_under_valgrind(void);
bool loader_find_containing(uintptr_t address, struct elf_image *image);
bool loader_precedes_own(const struct elf_image *image);

/* Searches the scopes in the order above. */
void *loader_find_function(const char *name, uintptr_t caller, unsigned scopes);

/* The C library's own functions, or the next preload's. */
enum loader_function {
    REAL_DLOPEN,
    REAL_DLMOPEN,
    REAL_DLCLOSE,
    REAL_DLSYM,
    REAL_DLVSYM,
};
void *loader_real(enum loader_function which);
