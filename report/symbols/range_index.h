/*
 * An index of address ranges, sorted once and then searched. It is used instead of libdwfl, which
 * takes four times as long for 2,000 frames in the C library, and finds no lines in clang's output,
 * since that has no .debug_aranges.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t end;
    union {
        const char *name;
        Dwarf_Die die;
    };
    void *detail;
};

struct range_index {
    struct range *ranges;
    size_t count;
    size_t capacity;
    bool is_sorted;
};

void range_index_add(struct range_index *index, struct range range);
struct range *range_index_find(struct range_index *index, uint64_t address);

/* Sorts the ranges, and says how many start at or before the address. */
size_t range_index_count_up_to(struct range_index *index, uint64_t address);
