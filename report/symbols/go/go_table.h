/*
 * Reads the table of functions and lines (pclntab) that Go's runtime needs for its own tracebacks,
 * and that stripping therefore leaves. It knows the formats of Go 1.16, 1.18 and 1.20 onwards, for
 * 64-bit little-endian machines. Every offset in the file is checked before it is followed.
 */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

struct go_table;

/* The strings point into the mapped file. */
struct go_place {
    const char *function;
    const char *file; /* NULL when unknown */
    uint32_t line;
};

/* NULL if the file is NULL, or has no table that can be read. */
const struct go_table *go_table_open(Elf *elf);

/* Whether the file was built with Go's linker, even if its table cannot be read. */
bool go_table_is_expected(Elf *elf);

/*
 * Fills `places` with the function at an address and those inlined there, innermost first. Returns
 * how many, which is 0 if the address is not in Go code.
 */
size_t go_table_find(const struct go_table *table, uint64_t address, struct go_place *places,
                     size_t capacity);

/* The source file of runtime.main, or NULL. */
const char *go_table_runtime_file(const struct go_table *table);
