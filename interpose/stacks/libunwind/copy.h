/*
 * Private copies of libunwind, each with a stack of its own. One walk uses a copy at a time, and a
 * walk that finds none free opens another. So nothing waits, in a signal handler or a forked child.
 *
 * Only the interface for unwinding other processes is used. There libunwind asks its caller for
 * each table and each word, so it neither lists the loaded objects nor reads a bad address.
 */
#pragma once

#include "stacks/unwinder.h"

/* The part of libunwind's binary interface that is used. Declared here, it needs no headers for
 * the machine that a build is for. */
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
    uintptr_t words[8]; /* whose places differ between releases */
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
    unsigned table_word; /* where the words of a table begin in this release */
    uint32_t unloads;
    uintptr_t cursor[UNW_CURSOR_WORDS];
};

/* Room is an unwound stack that the work may use until it returns. */
typedef void libunwind_work(struct libunwind_copy *copy, struct unwound_stack *room, void *data);

/*
 * Does the work on the copy's stack, with signals held back. False if it was not done to its end.
 * The accessors must be the same each time. Leaves errno alone.
 */
bool libunwind_copy_run(const struct unw_accessors *accessors, libunwind_work *work, void *data);

/* Whether opening it has failed. It is not tried again. */
bool libunwind_is_absent(void);
