/*
 * A process that shares the program's memory, but has its own stack, descriptors and signals, and
 * sends none when it ends. So neither its crash nor its children can reach the program.
 */
#pragma once

#include <stdbool.h>

enum {
    HELPER_NOT_STARTED = -1,
    HELPER_KILLED = -2,
};

/*
 * Returns work's result. The calling thread must block all signals, since the helper uses its
 * thread-local storage. While it waits, it calls should_wait; false kills the helper.
 */
int helper_run(int (*work)(void), bool (*should_wait)(void), bool shares_memory);
