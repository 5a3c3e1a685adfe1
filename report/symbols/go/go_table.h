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

/* The texts lie in the mapped file. */
struct go_place {
    const char *function;
    const char *file; /* NULL when unknown */
    uint32_t line;
};

/* NULL if the file is NULL, or has no table that can be read. */
const struct go_table *go_table_open(Elf *elf);

/* Whether Go's linker had a part in the file, whether or not its table can be read. */
bool go_table_is_expected(Elf *elf);

/* The function at an address and those inlined there, innermost first. 0 if it is not Go code. */
size_t go_table_find(const struct go_table *table, uint64_t address, struct go_place *places,
                     size_t capacity);

/* The file of the runtime's own main function, or NULL. */
const char *go_table_runtime_file(const struct go_table *table);
