/* Finds which memory x86-64 code reads and writes just before and after a call. */
#pragma once

#include "symbols/symbols.h"

enum {
    /* The operand has no base register. Any other base is a register's number in DWARF. */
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
 * Instructions are recognised by their bytes alone, so a few operands may be false matches. That is
 * harmless if the caller uses an operand only when it refers to a word that is known to matter.
 */
operand_list operands_near(struct module *module, uint64_t return_address);
