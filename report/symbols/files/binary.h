/* Finds the exact build of a module that a process had loaded, and its debug information. */
#pragma once

#include "common/ledger_format.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

struct binary_search {
    const char *sysroot;
    const char *const *debug_dirs;
    size_t debug_dir_count;
};

struct binary {
    Elf *code; /* `code` and `debug` may each be NULL */
    Elf *debug;
    Dwarf *dwarf;
    uint64_t built_unix_ns; /* 0 when unknown */
    bool was_rebuilt;       /* a file is there, but from another build */
};

struct binary binary_open(const struct binary_search *search, const char *path,
                          const struct ledger_module *module);

/* The instructions between two addresses. NULL if the file lacks them, or is not for x86-64. */
const uint8_t *binary_x86_code(const struct binary *binary, uint64_t start, uint64_t end);
