/*
 * Keeps private copies of libunwind, each with a stack of its own. A copy serves one walk at a
 * time, and a walk that finds none free opens another. So a walk never waits, which matters in a
 * signal handler or a forked child.
 *
 * Only libunwind's interface for unwinding other processes is used. Through that, libunwind asks
 * its caller for each table and each word, so it neither lists the loaded objects nor reads a bad
 * address.
 */
#pragma once

#include "stacks/unwinder.h"

/*
 * The part of libunwind's binary interface that is used. It is declared here so that a build needs
 * no libunwind headers for its target machine.
 */
enum {
    UNW_BAD_REGISTER = -3,
    UNW_STOP = -5,
    UNW_INVALID = -8,
    UNW_NO_INFO = -10,
    UNW_CURSOR_WORDS = 4096, /* the most that any release needs */
};

struct unw_accessors {
    int (*find_procedure)(void *space, uintptr_t address, void *found, int with_rules, void *walk);
    void (*release_procedure)(void *space, void *found, void *walk);
    int (*find_registered_code)(void *space, uintptr_t *list, void *walk);
    int (*access_memory)(void *space, uintptr_t address, uintptr_t *value, int writes, void *walk);
    int (*access_register)(void *space, int number, uintptr_t *value, int writes, void *walk);
    int (*access_float)(void *space, int number, void *value, int writes, void *walk);
    void *optional[10];
};

struct unw_table {
    void *links[2];
    uintptr_t start, end, global_pointer;
    int32_t format, padding;
    uintptr_t words[8]; /* their offsets differ between releases */
};

struct libunwind_copy {
    int (*init_remote)(void *cursor, void *space, void *walk);
    int (*step)(void *cursor);
    int (*get_reg)(void *cursor, int number, uintptr_t *value);
    int (*is_signal_frame)(void *cursor);
    void (*flush_cache)(void *space, uintptr_t low, uintptr_t high);
    int (*search_table)(void *space, uintptr_t address, struct unw_table *table, void *found,
                        int with_rules, void *walk);
    void *space;
    unsigned table_word; /* the first of unw_table's words to fill in, in this release */
    uint32_t unloads;
    uintptr_t cursor[UNW_CURSOR_WORDS];
};

/* `room` is space for an unwound stack, which the work may use until it returns. */
typedef void libunwind_work(struct libunwind_copy *copy, struct unwound_stack *room, void *data);

/*
 * Runs `work` on a copy's stack, with signals blocked. Returns false if the work did not finish.
 * The accessors must be the same each time. Leaves errno alone.
 */
bool libunwind_copy_run(const struct unw_accessors *accessors, libunwind_work *work, void *data);

/* Whether opening libunwind has failed. It is not tried again. */
bool libunwind_is_absent(void);
