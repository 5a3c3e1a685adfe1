/* The memory that x86-64 code reads and writes just before and after a call. */
#pragma once

#include "symbols/symbols.h"

enum {
    /* Other bases are numbered as in DWARF. */
    BASE_IS_MODULE = 0xff
};

struct operand {
    uint8_t base;
    int64_t offset;
    bool has_index;
    bool is_after_call;
    bool is_store;
    bool is_argument; /* the call's first argument was loaded from here */
};

typedef LIST(struct operand) operand_list;

/*
 * The instructions are found by their bytes, so a few may be none at all. That is harmless where an
 * operand counts only if it hits a word that is known to matter.
 */
operand_list operands_near(struct module *module, uint64_t return_address);
